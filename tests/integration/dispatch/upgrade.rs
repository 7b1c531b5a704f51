//! A dispatch run that version 0.2.0 left unfinished is completed by the current binary.
//!
//! The fixture is the HOME directory of that run as it would be after a reboot: SQL dumps of both databases, a bundle of
//! the git objects, and the text files of the repository and its worktrees. Never regenerate it with a later version.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Value, json};

use crate::db::released_stores::RELEASED_STORES_DIRECTORY;
use crate::support::*;

const HOME_PLACEHOLDER: &str = "{{HOME}}";
/// Replaces the boot id, so that no stored process id matches a running process.
const PLACEHOLDER_BOOT_ID: &str = "00000000-0000-0000-0000-000000000000";
const CARD_COUNT: usize = 6;
const DISPATCH_COMMAND: &str =
    "board dispatch --agent hooked --merge --until-empty --yes --jobs 6 --check '~/check' --retry-delay 3s";

fn get_fixture_directory(version: &str) -> PathBuf {
    Path::new(RELEASED_STORES_DIRECTORY).join(version).join("mid-dispatch")
}

fn get_project_database_path(env: &TestEnvironment) -> PathBuf {
    let connection = Connection::open(env.get_state_directory().join("state.db")).unwrap();
    let project_id: String = connection.query_row("SELECT id FROM projects", [], |row| row.get(0)).unwrap();
    env.get_state_directory().join("projects").join(project_id).join("project.db")
}

/// Returns `[id, state, rework count]` for each row of `board report`.
fn read_report(env: &TestEnvironment) -> Value {
    let report = env.run_json("board report");
    let mut rows = report.as_array().unwrap().clone();
    rows.sort_by_key(|row| row["id"].to_string());
    rows.iter().map(|row| json!([row["id"], row["state"], row["returns"]])).collect()
}

/// Returns the result of [`read_report`] for the fixture. CARD-5 depends on CARD-4, so it has no job yet.
fn build_interrupted_report() -> Value {
    json!([
        ["CARD-1", "landed", 0],
        ["CARD-2", "checking", 0],
        ["CARD-3", "merging", 0],
        ["CARD-4", "working", 0],
        ["CARD-6", "resting", 1],
    ])
}

/// Replaces the repository of `env` with the one in `fixture_directory`, and creates both databases.
fn load_fixture(env: &TestEnvironment, fixture_directory: &Path) {
    let read_fixture_file =
        |name: &str| read_file(fixture_directory.join(name)).replace(HOME_PLACEHOLDER, env.home.to_str().unwrap());

    fs::remove_dir_all(&env.repo).unwrap();
    env.run_git_in(&env.home, ["init", "-q", env.repo.to_str().unwrap()]);
    env.run_git_in(&env.repo, ["bundle", "unbundle", fixture_directory.join("objects.bundle").to_str().unwrap()]);
    let files: BTreeMap<PathBuf, String> = serde_json::from_str(&read_fixture_file("files.json")).unwrap();
    for (path, content) in files {
        write_file(env.home.join(path), content);
    }
    // An index holds inode numbers, so the fixture has none. No worktree had staged changes.
    env.run_shell(&env.repo, "for dir in .git .git/worktrees/*; do git --git-dir=$dir read-tree HEAD; done");

    let load_dump = |database_path: &Path, dump_name: &str| {
        fs::create_dir_all(database_path.parent().unwrap()).unwrap();
        Connection::open(database_path).unwrap().execute_batch(&read_fixture_file(dump_name)).unwrap();
    };
    load_dump(&env.get_state_directory().join("state.db"), "state.sql");
    load_dump(&get_project_database_path(env), "project.sql");
}

#[test]
fn dispatch_interrupted_under_0_2_0_lands_each_card_once() {
    let env = TestEnvironment::new();
    load_fixture(&env, &get_fixture_directory("0.2.0"));
    write_script(env.home.join("check"), "test ! -e broken");
    let initial_commit = env.run_git("rev-parse main");

    assert_eq!(read_report(&env), build_interrupted_report());
    env.run_successfully("board report").assert_stdout_contains("CARD-6: an API error");
    env.run_successfully("status").assert_stdout_contains("card-4").assert_stdout_contains("card-6");
    env.run_successfully("watchdog journal").assert_stdout_contains("card-1");

    env.run_successfully(DISPATCH_COMMAND).assert_stderr_contains(&format!("{CARD_COUNT} landed"));

    let expected_report: Value =
        (1..=CARD_COUNT).map(|number| json!([format!("CARD-{number}"), "landed", u32::from(number == 6)])).collect();
    assert_eq!(read_report(&env), expected_report);
    assert!(!env.run_successfully("status").stdout.contains("card-"));
    assert_eq!(env.run_json("board list --status done").as_array().unwrap().len(), CARD_COUNT);

    let merge_subjects = env.run_git("log --first-parent --merges --format=%s");
    assert_eq!(merge_subjects.lines().count(), CARD_COUNT, "{merge_subjects}");
    for number in 1..=CARD_COUNT {
        assert_eq!(merge_subjects.matches(&format!("'card-{number}'")).count(), 1, "{merge_subjects}");
        assert_eq!(read_file(env.repo.join(format!("file-{number}"))), "ran\n", "CARD-{number}");
    }
    env.run_git(&format!("merge-base --is-ancestor {initial_commit} main"));
    assert!(!env.repo.join("broken").exists(), "the uncommitted rework of CARD-6 was lost");
    assert_eq!(env.list_branches(), ["main"]);
    assert_eq!(env.run_git("status --porcelain"), "");

    // Finished agents get no prompt, interrupted agents get a continuation, and only CARD-5 gets its task.
    for agent in ["card-1", "card-2", "card-3"] {
        assert_eq!(env.get_received_prompts(agent), [""; 0], "{agent}");
    }
    for (agent, expected_task_count) in [("card-4", 0), ("card-5", 1), ("card-6", 0)] {
        let prompts = env.get_received_prompts(agent);
        let task_count = prompts.iter().filter(|prompt| prompt.contains("RUN:")).count();
        assert!(!prompts.is_empty(), "{agent} received no prompt");
        assert_eq!(task_count, expected_task_count, "{agent}: {prompts:?}");
    }
}

/// Blocks CARD-2 in its workspace and CARD-3 in the merge queue. The output for CARD-6 becomes its rework prompt, which
/// makes the mock agent fix the failure and then end the turn with an API error.
const GENERATOR_CHECK_SCRIPT: &str = r#"
if [ -e broken ]; then printf 'RUN: rm broken\nFAIL: 500\n'; exit 1; fi
if [ -e file-2 ]; then touch ~/blocked-2; exec sleep 600; fi
if [ -e file-3 ] && ! mkdir ~/checked-3; then touch ~/blocked-3; exec sleep 600; fi"#;

#[test]
#[ignore = "writes the fixture of the current version; run it at a release, after the generator in db/released_stores.rs"]
fn dispatch_killed_with_open_jobs_writes_fixture() {
    let fixture_directory = get_fixture_directory(env!("CARGO_PKG_VERSION"));
    assert!(!fixture_directory.exists(), "{} already exists", fixture_directory.display());
    let env = TestEnvironment::new();
    env.append_config("[workspace]\nmax-checks = 6");
    write_script(env.home.join("check"), GENERATOR_CHECK_SCRIPT);
    let add_card = |number: usize, extra_directive: &str, options: &str| {
        env.run_successfully(&format!(
            "board add 'Task {number}' {options} --desc 'RUN: echo ran >> file-{number}\n{extra_directive}'"
        ));
    };
    add_card(1, "", "");
    add_card(2, "", "");
    add_card(3, "", "--depends-on CARD-1");
    add_card(4, "RUN: touch ~/blocked-4\nUNTIL: never", "");
    add_card(5, "", "--depends-on CARD-4");

    let mut dispatch = env.spawn_inspan(DISPATCH_COMMAND);
    wait_until("CARD-2, CARD-3 and CARD-4 to block", || {
        (2..=4).all(|number| env.home.join(format!("blocked-{number}")).exists())
    });
    add_card(6, "RUN: touch broken", "");
    wait_until("every job to reach its stage", || read_report(&env) == build_interrupted_report());
    dispatch.child.kill().unwrap();
    dispatch.wait_for_exit();

    let state_database = Connection::open(env.get_state_directory().join("state.db")).unwrap();
    wait_until("the watchdog to store its state for each open job's agent", || {
        let sql = "SELECT count(*) FROM agents JOIN duties ON duties.agent = id JOIN sightings ON sightings.agent = id
                   WHERE NOT stopped";
        state_database.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap() == 4
    });
    assert_eq!(read_report(&env), build_interrupted_report());

    fs::create_dir(&fixture_directory).unwrap();
    let boot_id = read_file("/proc/sys/kernel/random/boot_id");
    let write_fixture_file = |name: &str, content: String| {
        let content = content.replace(env.home.to_str().unwrap(), HOME_PLACEHOLDER);
        write_file(fixture_directory.join(name), content.replace(boot_id.trim(), PLACEHOLDER_BOOT_ID));
    };
    write_fixture_file("state.sql", dump_database(&state_database));
    write_fixture_file("project.sql", dump_database(&Connection::open(get_project_database_path(&env)).unwrap()));
    write_fixture_file("files.json", serde_json::to_string_pretty(&read_worktree_files(&env)).unwrap() + "\n");
    let bundle_path = fixture_directory.join("objects.bundle");
    env.run_git_in(&env.repo, ["bundle", "create", bundle_path.to_str().unwrap(), "--all", "--reflog"]);
}

/// Returns the files of the repository and its worktrees by path relative to HOME, except git's binary and sample files.
fn read_worktree_files(env: &TestEnvironment) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for root in [env.repo.clone(), env.home.join(".local/share/inspan")] {
        let is_included = |entry: &walkdir::DirEntry| {
            !matches!(entry.file_name().to_str(), Some("objects" | "index" | "hooks" | "description"))
        };
        for entry in walkdir::WalkDir::new(root).into_iter().filter_entry(is_included) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                files.insert(path.strip_prefix(&env.home).unwrap().to_owned(), read_file(&path));
            }
        }
    }
    files
}

/// Returns SQL that recreates the database. A BLOB is written as text, so that a path in it can be substituted.
fn dump_database(connection: &Connection) -> String {
    let transaction = connection.unchecked_transaction().unwrap();
    let query_strings = |sql: &str| -> Vec<String> {
        transaction.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let mut statements =
        vec!["PRAGMA journal_mode = WAL".to_owned(), "PRAGMA foreign_keys = OFF".into(), "BEGIN".into()];
    statements.extend(query_strings("SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version"));
    statements.extend(query_strings("SELECT sql FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"));
    // `checked_programs` caches the paths of installed programs. `sqlite_sequence` is first, or inserts would add to it.
    for table in query_strings(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'checked_programs'
         ORDER BY name != 'sqlite_sequence', name",
    ) {
        let mut statement = transaction.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let column_count = statement.column_count();
        let mut rows = statement.query([]).unwrap();
        while let Some(row) = rows.next().unwrap() {
            let values: Vec<String> =
                (0..column_count).map(|index| format_sql_literal(row.get_ref_unwrap(index))).collect();
            statements.push(format!("INSERT INTO {table} VALUES ({})", values.join(", ")));
        }
    }
    statements.extend(query_strings("SELECT sql FROM sqlite_schema WHERE type != 'table' AND sql IS NOT NULL"));
    statements.join(";\n") + ";\nCOMMIT;\n"
}

fn format_sql_literal(value: ValueRef) -> String {
    let quote_text = |bytes: &[u8]| format!("'{}'", str::from_utf8(bytes).unwrap().replace('\'', "''"));
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => format!("{number:?}"),
        ValueRef::Text(bytes) => quote_text(bytes),
        ValueRef::Blob(bytes) => format!("CAST({} AS BLOB)", quote_text(bytes)),
    }
}
