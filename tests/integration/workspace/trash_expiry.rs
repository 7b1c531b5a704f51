//! What the limits of the trash delete, and what they keep.

use std::path::{Path, PathBuf};

use crate::support::*;

const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// Creates an environment in which every untracked file is ignored, and every entry but the newest expires.
fn create_expiring_environment() -> TestEnvironment {
    let env = TestEnvironment::new();
    env.append_config("[trash]\nmax-days = 0");
    env.commit_file(&env.repo, ".gitignore", "*\n");
    env
}

/// Removes the workspace `a`, makes it expire, and returns the directory of its files in the trash.
fn remove_and_expire(env: &TestEnvironment) -> PathBuf {
    let trash_directory = env.run_json("workspace remove a --yes --force")[0]["trash"].as_str().unwrap().into();
    env.create_workspace("newest", "");
    env.run_successfully("workspace remove newest --yes");
    env.run_successfully("workspace trash");
    trash_directory
}

fn list_files(env: &TestEnvironment, directory: &Path) -> Vec<String> {
    env.run_shell(directory, "find . ! -type d | cut -c3- | LC_ALL=C sort").lines().map(Into::into).collect()
}

#[test]
fn expiry_with_unique_and_reproducible_files_deletes_only_the_reproducible() {
    let env = create_expiring_environment();
    env.commit_file(&env.repo, "rust/Cargo.toml", "");
    let directory = env.create_workspace("a", "");
    let unique_paths =
        [".env", ".venv/notes", "build/report", "data/rows.db", "fake/CACHEDIR.TAG", "linked/key", "target/results"];
    let generated_paths =
        [".venv/pyvenv.cfg", ".venv/lib/x", "build/node_modules/x", "cache/x", "rust/target/x", "src/__pycache__/x"];
    for path in unique_paths.iter().chain(&generated_paths) {
        write_file(directory.join(path), "unique");
    }
    write_file(directory.join("cache/CACHEDIR.TAG"), CACHE_TAG);
    write_file(directory.join("config/shared"), "shared");
    write_file(env.repo.join("config/shared"), "shared");
    write_file(env.repo.join(".env"), "UNIQUE");
    write_file(env.home.join("elsewhere/key"), "unique");
    env.run_shell(&env.repo, "ln -s ../elsewhere linked");

    assert_eq!(list_files(&env, &remove_and_expire(&env)), unique_paths);
    assert_eq!(env.get_list_row("workspace trash", "a")["kept_for"], "unique files");
    env.run_successfully("workspace undo a").assert_stderr_contains("inspan workspace setup a");
    assert_eq!(env.run_shell(&directory, "git status -sb; cat README .env config/shared"), "## a\nhello\nuniqueshared");
}

#[test]
fn expiry_with_only_reproducible_files_deletes_the_entry() {
    let env = create_expiring_environment();
    env.commit_file(&env.repo, ".gitattributes", "* text eol=crlf\n");
    env.run_shell(&env.repo, "ln -s README link; git add -f link; git commit -qm Link; echo x > .env");
    let directory = env.create_workspace("a", "");
    env.run_shell(
        &directory,
        "echo x > .env; mkdir -p node_modules/x; touch node_modules/x/y; chmod 555 node_modules/x",
    );
    assert!(!remove_and_expire(&env).exists());
    env.run_successfully("workspace undo a");
    assert_eq!(env.run_shell(&directory, "git status -s; cat .env"), "x");
}

#[test]
fn expiry_with_content_that_git_status_misses_keeps_it() {
    let env = create_expiring_environment();
    write_file(env.home.join(".config/git/config"), "[filter \"strip\"]\nclean = head -n 1\n");
    env.commit_file(&env.repo, ".gitattributes", "notebook filter=strip\n");
    env.commit_file(&env.repo, "notebook", "code\n");
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "echo output >> notebook; git add notebook");
    let trash_directory = PathBuf::from(env.run_json("workspace remove a --yes")[0]["trash"].as_str().unwrap());
    write_file(trash_directory.join("README"), "edited in the trash");
    env.create_workspace("newest", "");
    env.run_successfully("workspace remove newest --yes");
    env.run_successfully("workspace trash");
    assert_eq!(list_files(&env, &trash_directory), ["README", "notebook"]);
}

#[test]
fn expiry_with_unique_file_in_submodule_keeps_it() {
    let env = create_expiring_environment();
    env.init_repo(&env.home.join("library"));
    env.commit_file(&env.home.join("library"), ".gitignore", ".env\n");
    env.run_shell(
        &env.repo,
        "git -c protocol.file.allow=always submodule add -f -q ../library lib; git commit -qm lib",
    );
    let directory = env.create_workspace("a", "");
    write_file(directory.join("lib/.env"), "unique");
    assert_eq!(list_files(&env, &remove_and_expire(&env)), ["lib/.env", "lib/.git"]);
    env.run_successfully("workspace undo a");
    assert_eq!(env.run_shell(&directory, "git status -s; cat lib/README lib/.env"), "hello\nunique");
}

#[test]
fn status_with_unique_files_above_the_size_limit_lists_the_trash_until_it_is_emptied() {
    let env = create_expiring_environment();
    env.append_config("max-mib = 1");
    write_file(env.create_workspace("a", "").join("local.db"), vec![1; 2 << 20]);
    let trash_directory = remove_and_expire(&env);
    assert_eq!(collect_field_values(&env.run_json("status")["needs"], "kind"), ["trash"]);
    env.run_successfully("workspace trash --empty --yes");
    assert!(!trash_directory.exists());
    assert_eq!(env.run_json("status")["needs"], serde_json::json!([]));
}

#[test]
fn trash_empty_with_failing_database_write_still_deletes_the_files() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    let trash_directory = PathBuf::from(env.run_json("workspace remove a --yes")[0]["trash"].as_str().unwrap());
    let sql = "CREATE TRIGGER full BEFORE UPDATE ON trash BEGIN SELECT raise(FAIL, 'the disk is full'); END";
    env.open_state_db().execute_batch(sql).unwrap();
    env.run_failing("workspace trash --empty --yes", 1, "DATABASE_ERROR");
    assert_eq!(list_files(&env, trash_directory.parent().unwrap()), [".gitignore"]);
    env.run_successfully("workspace undo a");
    assert_eq!(env.get_list_row("workspace list", "a")["state"], "live");
}

#[test]
fn undo_after_expiry_in_sparse_checkout_restores_the_same_files() {
    let env = create_expiring_environment();
    env.commit_file(&env.repo, "inside/file", "x");
    env.commit_file(&env.repo, "outside/file", "x");
    env.run_git("sparse-checkout set --sparse-index inside");
    let directory = env.create_workspace("a", "");
    write_file(directory.join(".env"), "unique");
    let expected_files = list_files(&env, &directory);
    assert_eq!(list_files(&env, &remove_and_expire(&env)), [".env"]);
    env.run_successfully("workspace undo a");
    assert_eq!(list_files(&env, &directory), expected_files);
    assert_eq!(env.run_git_in(&directory, ["status", "-sb"]), "## a");
}
