//! Each directory of `tests/stores` has the databases that a release wrote. Every later release must open them intact.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use crate::support::*;

pub const RELEASED_STORES_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");

fn query_strings(connection: &Connection, sql: &str) -> Vec<String> {
    connection.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Asserts that the database at `migrated_path` is not corrupt, and has every row of the one at `original_path`.
///
/// A migration that restructures a table must add the mapping of its values here.
fn assert_rows_preserved(migrated_path: &Path, original_path: &Path) {
    let connection = Connection::open(migrated_path).unwrap();
    assert_eq!(query_strings(&connection, "PRAGMA quick_check"), ["ok"]);
    connection.execute("ATTACH ? AS old", [original_path.to_str()]).unwrap();
    let tables = query_strings(&connection, "SELECT name FROM old.sqlite_schema WHERE type = 'table'");
    assert!(tables.len() > 5);
    for table in tables {
        let columns_sql = format!("SELECT format('\"%w\"', name) FROM pragma_table_info('{table}', 'old')");
        let columns = query_strings(&connection, &columns_sql).join(", ");
        let missing_rows_sql = format!("SELECT {columns} FROM old.{table} EXCEPT SELECT {columns} FROM main.{table}");
        let has_missing_rows = connection.prepare(&missing_rows_sql).unwrap().exists([]).unwrap();
        assert!(!has_missing_rows, "rows of {table} changed");
    }
}

/// Returns the path of each installed database, and the path of its original copy in HOME.
fn list_database_paths(env: &TestEnvironment) -> [(PathBuf, PathBuf); 2] {
    let original_state_path = env.home.join("state.db");
    let project_ids = query_strings(&Connection::open(&original_state_path).unwrap(), "SELECT id FROM projects");
    let state_directory = env.get_state_directory();
    [
        (state_directory.join("state.db"), original_state_path),
        (state_directory.join("projects").join(&project_ids[0]).join("project.db"), env.home.join("project.db")),
    ]
}

/// Replaces the databases of `env` with those in `release_directory`, and keeps copies of the originals in HOME.
pub fn install_released_stores(env: &TestEnvironment, release_directory: &Path) {
    env.run_shell(release_directory, &format!("cp *.db ~; rm -rf {}", env.get_state_directory().display()));
    for (installed_path, original_path) in list_database_paths(env) {
        write_file(&installed_path, std::fs::read(original_path).unwrap());
        Connection::open(installed_path).unwrap().pragma_update(None, "journal_mode", "WAL").unwrap();
    }
}

/// Runs a command that opens and migrates both installed databases, and asserts that they lost no row.
pub fn assert_migration_preserves_rows(env: &TestEnvironment) {
    env.run_successfully("--project shop board list");
    for (installed_path, original_path) in list_database_paths(env) {
        assert_rows_preserved(&installed_path, &original_path);
    }
}

#[test]
fn list_commands_with_stores_of_each_release_show_preserved_data() {
    for entry in std::fs::read_dir(RELEASED_STORES_DIRECTORY).unwrap() {
        let env = TestEnvironment::new();
        install_released_stores(&env, &entry.unwrap().path());
        assert_migration_preserves_rows(&env);
        for (command, expected_text) in
            [("board list", "Café menu"), ("mail inbox", "All done"), ("agent list", "api"), ("events", "merged")]
        {
            env.run_successfully(&format!("--project shop {command}")).assert_stdout_contains(expected_text);
        }
    }
}

#[test]
#[ignore = "run it for a release that has a new migration"]
fn commands_of_current_release_write_store_fixtures() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".inspan/config.toml", "[scripts]\ncheck = [\"true\"]\n");
    env.run_successfully("trust allow --yes");
    for name in ["api", "web", "old", "gone"] {
        env.commit_file(&env.create_idle_agent(name, "hooked", ""), if name == "api" { "api" } else { "README" }, name);
    }
    for line in [
        "workspace conflicts",
        "env set MODE=test",
        "script set setup true",
        "agent send api hello --wait",
        "board add 'Café menu' --owner api",
        "board add Second",
        "board doing api-1 --ack",
        "board check api-1",
        "--as api mail send human 'All done'",
        "mail send web 'Your turn'",
        "workspace merge api --check true --yes",
        "workspace shelve old --yes",
        "workspace remove gone --force --yes",
        "workspace new try --agent hooked --count 2 --prompt Try",
        "board dispatch --agent hooked --check true --merge --until-empty --yes -- --each-turn 'RUN: echo > new'",
        "watchdog stop",
    ] {
        env.run_successfully(line);
    }
    let output_directory = Path::new(RELEASED_STORES_DIRECTORY).join(env!("CARGO_PKG_VERSION"));
    std::fs::create_dir(&output_directory).unwrap();
    // This table is a cache that is specific to one machine.
    env.open_state_db().execute("DELETE FROM checked_programs", []).unwrap();
    for (connection, file_name) in [(env.open_state_db(), "state.db"), (env.open_project_db(), "project.db")] {
        connection.execute("VACUUM INTO ?", [output_directory.join(file_name).to_str()]).unwrap();
    }
}
