//! Opens and migrates the two SQLite databases. Each feature module has the SQL for its own tables.

#[cfg(test)]
pub(crate) mod format_assertions;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row, Transaction, TransactionBehavior};

use crate::common::error::{Context, Diagnostic, Error, Result, define_error_codes};
use crate::common::filesystem;
use crate::common::lock::FileLock;
use crate::common::text::quote_shell_path;

define_error_codes! {
    /// A database file is empty, corrupt or not inspan's. It was not changed.
    DATABASE_CORRUPT: Failed,
    /// A database was written by a later release. It was not changed.
    DATABASE_TOO_NEW: Failed,
    /// A database query failed, for example because the disk is full or read-only.
    DATABASE_ERROR: Failed,
}

// Append only: a released migration never changes.
const STATE_MIGRATIONS: &[&str] = &[
    include_str!("state/01-core.sql"),
    include_str!("state/02-workspaces.sql"),
    include_str!("state/03-agents.sql"),
    include_str!("state/04-watchdog.sql"),
    include_str!("state/05-checks.sql"),
    include_str!("state/06-teams.sql"),
    include_str!("state/07-landing.sql"),
    include_str!("state/08-spares.sql"),
    include_str!("state/09-dispatch.sql"),
    include_str!("state/10-landed.sql"),
    include_str!("state/11-receipts.sql"),
    include_str!("state/12-births.sql"),
    include_str!("state/13-bases.sql"),
    include_str!("state/14-hooks.sql"),
    include_str!("state/15-layouts.sql"),
    include_str!("state/16-checks.sql"),
    include_str!("state/17-pull-requests.sql"),
    include_str!("state/18-feedback.sql"),
];
const PROJECT_MIGRATIONS: &[&str] = &[
    include_str!("project/01-core.sql"),
    include_str!("project/02-agents.sql"),
    include_str!("project/03-mail.sql"),
    include_str!("project/04-board.sql"),
    include_str!("project/05-wakes.sql"),
    include_str!("project/06-teams.sql"),
    include_str!("project/07-indexes.sql"),
    include_str!("project/08-runs.sql"),
    include_str!("project/09-issues.sql"),
];

const BUSY_TIMEOUT: Duration = Duration::from_secs(20);
/// The size above which the write-ahead log is truncated, because the first connection reads all of it on opening.
const MAX_WAL_BYTES: u64 = 256 << 10;

/// `state.db`, which holds everything that decides what is executed, typed or merged. A sandboxed agent cannot write it.
pub struct StateDb(Database);

/// A project's `project.db`. Sandboxed agents can write it, so nothing read from it is executed.
pub struct ProjectDb(Database);

impl StateDb {
    /// Opens the database in the state directory, creating or migrating it if necessary.
    pub fn open_in_directory(directory: &Path) -> Result<Self> {
        Database::open_and_migrate(directory.join("state.db"), STATE_MIGRATIONS).map(Self)
    }
}

impl ProjectDb {
    /// Opens the database in a project's store directory, creating or migrating it if necessary.
    pub fn open_in_directory(directory: &Path) -> Result<Self> {
        Database::open_and_migrate(directory.join("project.db"), PROJECT_MIGRATIONS).map(Self)
    }
}

impl Deref for StateDb {
    type Target = Database;
    fn deref(&self) -> &Database {
        &self.0
    }
}

impl Deref for ProjectDb {
    type Target = Database;
    fn deref(&self) -> &Database {
        &self.0
    }
}

/// The connection and query methods that [`StateDb`] and [`ProjectDb`] share.
pub struct Database {
    connection: Connection,
    path: PathBuf,
}

impl Database {
    fn open_and_migrate(path: PathBuf, migrations: &[&'static str]) -> Result<Self> {
        match path.metadata() {
            // SQLite would treat an empty file as a new database, and delete its write-ahead log.
            Ok(metadata) if metadata.len() == 0 => return Err(build_corruption_error(&path, "it is empty")),
            Ok(_) => {}
            Err(_) => {
                create_database(&path, migrations).with_context(|| format!("cannot create {}", path.display()))?
            }
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection =
            Connection::open_with_flags(&path, flags).map_err(|error| convert_sqlite_error(&path, error))?;
        let version = configure_connection(&connection).map_err(|error| convert_sqlite_error(&path, error))?;
        if version == 0 {
            return Err(build_corruption_error(&path, "it has no schema version"));
        } else if version > migrations.len() {
            let message = format!("{} was written by a newer inspan, and was left as it is", path.display());
            return Err(Diagnostic::new(DATABASE_TOO_NEW, message).with_hint("install the newer inspan again").into());
        }
        let mut db = Self { connection, path };
        if version < migrations.len() {
            let _migration_lock = FileLock::acquire_exclusive(&db.path.with_extension("lock"))?;
            apply_migrations(&mut db.connection, migrations)
                .with_context(|| format!("cannot upgrade {}", db.path.display()))?;
        }
        Ok(db)
    }

    /// Runs a query, and converts each row with `map_row`.
    pub fn query_rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        map_row: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.prepare_cached(sql).and_then(|mut statement| statement.query_map(params, map_row)?.collect());
        rows.map_err(|error| convert_sqlite_error(&self.path, error))
    }

    /// Runs a query, and converts its first row, if any, with `map_row`.
    pub fn query_optional_row<T>(
        &self,
        sql: &str,
        params: impl Params,
        map_row: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let row = self.prepare_cached(sql).and_then(|mut statement| statement.query_row(params, map_row).optional());
        row.map_err(|error| convert_sqlite_error(&self.path, error))
    }

    /// Reads the whole file, and fails if it is corrupt.
    pub fn check_integrity(&self) -> Result<()> {
        match self.query_optional_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
            Some(problem) if problem != "ok" => Err(build_corruption_error(&self.path, &problem)),
            _ => Ok(()),
        }
    }

    /// Executes one statement, and returns the number of changed rows.
    pub fn execute_statement(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.prepare_cached(sql)
            .and_then(|mut statement| statement.execute(params))
            .map_err(|error| convert_sqlite_error(&self.path, error))
    }

    /// Runs `operation` in one write transaction, which is on disk when this returns. A nested call joins the outer
    /// transaction.
    pub fn run_transaction<T>(&self, operation: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.is_autocommit() {
            return operation();
        }
        let transaction = Transaction::new_unchecked(self, TransactionBehavior::Immediate)
            .map_err(|error| convert_sqlite_error(&self.path, error))?;
        let value = operation()?;
        transaction.commit().map_err(|error| convert_sqlite_error(&self.path, error))?;
        Ok(value)
    }

    /// Runs `operation` without waiting for the disk. Use it only for writes that a power failure may lose.
    pub fn run_without_sync<T>(&self, operation: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.is_autocommit() {
            return operation();
        }
        self.pragma_update(None, "synchronous", "NORMAL")?;
        let result = operation();
        self.pragma_update(None, "synchronous", "FULL")?;
        result
    }
}

impl Deref for Database {
    type Target = Connection;
    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.total_changes() > 0
            && self.path.with_extension("db-wal").metadata().is_ok_and(|wal| wal.len() > MAX_WAL_BYTES)
        {
            // If another connection is busy, a later process performs the checkpoint.
            let _ = self.busy_timeout(Duration::ZERO);
            let _ = self.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }
}

/// Sets the connection's options, and returns the schema version.
fn configure_connection(connection: &Connection) -> rusqlite::Result<usize> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?; // saves two syncs per command
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?; // reuses plans when parameters change
    connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL")?;
    read_schema_version(connection)
}

fn read_schema_version(connection: &Connection) -> rusqlite::Result<usize> {
    connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).map(|version| version as usize)
}

/// Builds the database under a temporary name and renames it, so that a file at `path` is always complete.
fn create_database(path: &Path, migrations: &[&'static str]) -> Result<()> {
    filesystem::create_parent_directory(path)?;
    let directory = path.parent().context("the path has no parent")?;
    let temporary_path = tempfile::NamedTempFile::new_in(directory)?.into_temp_path();
    let mut connection = Connection::open(&temporary_path)?;
    apply_migrations(&mut connection, migrations)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, error)| error)?;
    match temporary_path.persist_noclobber(path) {
        Err(error) if error.error.kind() != std::io::ErrorKind::AlreadyExists => Err(error.error.into()),
        _ => Ok(std::fs::File::open(directory)?.sync_all()?),
    }
}

/// Applies the migrations that the database lacks, in one transaction.
fn apply_migrations(connection: &mut Connection, migrations: &[&'static str]) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read inside the transaction, because another process may have migrated the database since it was opened.
    let version = read_schema_version(&transaction)?;
    for (new_version, sql) in (1u32..).zip(migrations).skip(version) {
        transaction.execute_batch(sql)?;
        transaction.pragma_update(None, "user_version", new_version)?;
    }
    Ok(transaction.commit()?)
}

fn convert_sqlite_error(path: &Path, error: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) => build_corruption_error(path, &error.to_string()),
        _ => Diagnostic::new(DATABASE_ERROR, format!("cannot use {}: {error}", path.display())).into(),
    }
}

fn build_corruption_error(path: &Path, cause: &str) -> Error {
    let quoted_path = quote_shell_path(path);
    Diagnostic::new(DATABASE_CORRUPT, format!("{} is damaged ({cause}), and was left as it is", path.display()))
        .with_hint(format!(
            "restore it from a backup, or start with an empty database after `mkdir {quoted_path}.old && mv {quoted_path} {quoted_path}-* {quoted_path}.old`"
        ))
        .into()
}
