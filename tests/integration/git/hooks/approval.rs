//! The approval of a repository's hooks by their content.

use serde_json::json;

use super::helpers::*;
use crate::support::*;

/// Creates an environment whose tracked and approved `.githooks/pre-commit` runs `scripts/lint.sh`.
fn create_environment_with_tracked_hook() -> TestEnvironment {
    let env = TestEnvironment::new();
    write_script(env.repo.join(".githooks/pre-commit"), "\"$(git rev-parse --show-toplevel)/scripts/lint.sh\"");
    write_script(env.repo.join("scripts/lint.sh"), &format_logging_script("lint"));
    commit_without_hooks(&env, &env.repo);
    env.run_git("config core.hooksPath .githooks");
    env.run_successfully("trust allow --yes");
    env
}

#[test]
fn workspace_commit_with_repository_hook_runs_only_approved_content() {
    let env = TestEnvironment::new();
    let hook = env.repo.join(".git/hooks/pre-commit");
    write_script(&hook, &format_logging_script("first"));
    let directory = env.create_workspace("a", "");
    assert_commit_refused(&env, &directory, "1", NOT_APPROVED);
    env.run_successfully("trust allow --yes");
    commit_work(&env, &directory, "1").assert_exit_code(0);
    write_script(&hook, &format_logging_script("second"));
    assert_commit_refused(&env, &directory, "2", NOT_APPROVED);
    assert_eq!(take_runs(&env), ["first"]);
}

#[test]
fn trust_commands_without_repository_config_show_list_and_revoke_hooks() {
    let env = TestEnvironment::new();
    let hook = env.repo.join(".git/hooks/pre-commit");
    write_script(&hook, "echo first");
    let file = &env.run_json("trust show")["files"][0];
    assert_eq!([&file["path"], &file["verdict"]], [".git/hooks/pre-commit", "untrusted"]);
    assert_eq!(env.run_json("trust list"), json!([]));
    env.run_successfully("trust allow --yes");
    assert_eq!(env.run_json("trust list")[0]["verdict"], "trusted");
    write_script(&hook, "echo second");
    env.run_successfully("trust show").assert_stdout_contains("-echo first");
    assert_eq!(env.run_json("trust list")[0]["verdict"], "changed");
    write_script(&hook, "echo first");
    env.run_successfully("trust revoke --yes").assert_stderr_contains("no longer trusted");
    assert_eq!(env.run_json("trust list"), json!([]));
    assert_commit_refused(&env, &env.create_workspace("a", ""), "1", NOT_APPROVED);
}

#[test]
fn trust_allow_in_one_project_approves_nothing_in_another() {
    let env = TestEnvironment::new();
    let other_repo = env.home.join("other");
    env.init_repo(&other_repo);
    for repo in [&env.repo, &other_repo] {
        write_script(repo.join(".git/hooks/pre-commit"), "true");
    }
    env.run_successfully("trust allow --yes");
    assert_commit_refused(&env, &other_repo, "1", NOT_APPROVED);
}

#[test]
fn workspace_commit_with_no_verify_runs_no_unapproved_or_verifying_hook() {
    let env = TestEnvironment::new();
    for event in ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"] {
        write_script(env.repo.join(".git/hooks").join(event), &format_logging_script(event));
    }
    let directory = env.create_workspace("a", "");
    write_file(directory.join("work"), "1");
    env.run_successfully("workspace commit a -m x --no-verify");
    assert_eq!(take_runs(&env), [""; 0]);
    env.run_successfully("trust allow --yes");
    write_file(directory.join("work"), "2");
    env.run_successfully("workspace commit a -m x --no-verify");
    assert_eq!(take_runs(&env), ["prepare-commit-msg", "post-commit"]);
}

#[test]
fn workspace_commit_with_unapproved_post_commit_hook_commits_and_warns() {
    let env = TestEnvironment::new();
    write_script(env.repo.join(".git/hooks/post-commit"), &format_logging_script("post-commit"));
    commit_work(&env, &env.create_workspace("a", ""), "1")
        .assert_exit_code(0)
        .assert_stderr_contains("skipped the post-commit hook");
    assert_eq!(take_runs(&env), [""; 0]);
}

#[test]
fn workspace_commit_with_hook_that_branch_changed_needs_approval_of_workspace() {
    for script in [
        "echo true >> .githooks/pre-commit",
        "echo true >> scripts/lint.sh",
        "rm .githooks/pre-commit",
        "chmod -x .githooks/pre-commit",
    ] {
        let env = create_environment_with_tracked_hook();
        let [directory, other_directory] = ["a", "b"].map(|name| env.create_workspace(name, ""));
        env.run_shell(&directory, script);
        assert_commit_refused(&env, &directory, "1", NOT_APPROVED).assert_stderr_contains("trust allow a");
        assert_eq!(take_runs(&env), [""; 0]);
        env.run_successfully("trust allow a --yes");
        commit_work(&env, &directory, "1").assert_exit_code(0);
        take_runs(&env);
        commit_work(&env, &other_directory, "1").assert_exit_code(0);
        assert_eq!(take_runs(&env), ["lint"], "{script}");
    }
}

#[test]
fn workspace_commit_with_edited_source_file_that_hook_lints_needs_no_approval() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, "app.py", "x = 1\n");
    write_script(env.repo.join(".git/hooks/pre-commit"), "! grep SECRET app.py && python3 -m tokenize app.py");
    env.run_successfully("trust allow --yes");
    let directory = env.create_workspace("a", "");
    write_file(directory.join("app.py"), "x = 2\n");
    commit_work(&env, &directory, "1").assert_exit_code(0);
}

#[test]
fn workspace_commit_on_branch_older_than_tracked_hook_needs_no_approval() {
    let env = create_environment_with_tracked_hook();
    env.run_git("branch old HEAD~");
    commit_work(&env, &env.create_workspace("a", "--base old"), "1").assert_exit_code(0);
    assert_eq!(take_runs(&env), [""; 0]);
}

#[test]
fn workspace_sync_and_merge_that_bring_in_new_hook_do_not_run_it() {
    for verb in ["sync a", "sync a --rebase", "merge a --yes"] {
        let env = create_environment_with_tracked_hook();
        let directory = env.create_workspace("a", "");
        let [source, destination] =
            if verb.starts_with("sync") { [&env.repo, &directory] } else { [&directory, &env.repo] };
        for event in ["post-merge", "post-checkout", "post-commit", "post-rewrite"] {
            write_script(source.join(".githooks").join(event), &format_logging_script(event));
        }
        commit_without_hooks(&env, source);
        write_file(destination.join("work"), "1");
        commit_without_hooks(&env, destination);
        env.run_successfully(&format!("workspace {verb}"));
        assert!(destination.join(".githooks/post-merge").exists());
        assert_eq!(take_runs(&env), [""; 0], "{verb}");
    }
}

#[test]
fn workspace_commit_with_ignored_hooks_directory_runs_current_version() {
    let env = TestEnvironment::new();
    env.commit_file(&env.repo, ".gitignore", ".hooks\n");
    let hook = env.repo.join(".hooks/pre-commit");
    write_script(&hook, &format_logging_script("first"));
    env.run_git("config core.hooksPath .hooks");
    let directory = env.create_workspace("a", "");
    for version in ["first", "second"] {
        write_script(&hook, &format_logging_script(version));
        assert_commit_refused(&env, &directory, version, NOT_APPROVED);
        env.run_successfully("trust allow --yes");
        commit_work(&env, &directory, version).assert_exit_code(0);
        assert_eq!(take_runs(&env), [version]);
    }
    assert_eq!(env.run_git("ls-tree -r --name-only a"), ".gitignore\nREADME\nwork");
}

#[test]
fn workspace_commit_with_untracked_hooks_directory_runs_hook_without_committing_it() {
    for hooks_path in [".hooks", ".git/hooks", "../hooks"] {
        let env = TestEnvironment::new();
        write_script(env.repo.join(hooks_path).join("pre-commit"), &format_logging_script("hook"));
        env.run_git(&format!("config core.hooksPath {hooks_path}"));
        let directory = env.create_workspace("a", "");
        assert_commit_refused(&env, &directory, "1", NOT_APPROVED);
        env.run_successfully("trust allow --yes");
        commit_work(&env, &directory, "1").assert_exit_code(0);
        assert_eq!(take_runs(&env), ["hook"], "{hooks_path}");
        assert_eq!(env.run_git("ls-tree -r --name-only a"), "README\nwork");
    }
}

#[test]
fn workspace_commit_with_hook_of_submodule_runs_it_only_when_approved() {
    let env = TestEnvironment::new();
    env.init_repo(&env.home.join("library"));
    env.run_shell(&env.repo, "git -c protocol.file.allow=always submodule -q add ../library; git commit -qm Library");
    write_script(env.repo.join(".git/modules/library/hooks/pre-commit"), SCAN_SCRIPT);
    let directory = env.create_workspace("a", "");
    write_file(directory.join("library/key"), "SECRET\n");
    assert_commit_refused(&env, &directory, "1", NOT_APPROVED).assert_stderr_contains("library/.git/hooks/pre-commit");
    env.run_successfully("trust allow --yes");
    assert_commit_refused(&env, &directory, "1", REJECTED);
    write_file(directory.join("library/key"), "public\n");
    commit_work(&env, &directory, "1").assert_exit_code(0);
}

#[test]
fn config_with_removed_allow_repository_programs_setting_loads_and_approves_nothing() {
    let env = TestEnvironment::new();
    env.append_config("[git]\nallow-repository-programs = true");
    write_script(env.repo.join(".git/hooks/pre-commit"), "true");
    env.run_successfully("workspace list").assert_stderr_contains("`inspan trust allow` instead");
    assert_commit_refused(&env, &env.create_workspace("a", ""), "1", NOT_APPROVED);
}
