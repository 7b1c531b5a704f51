//! The hooks of the user's own git config, which need no approval and which a repository cannot turn off.

use super::helpers::*;
use crate::support::*;

fn create_environment_with_global_hook() -> TestEnvironment {
    let env = TestEnvironment::new();
    write_script(env.home.join("hooks/pre-commit"), SCAN_SCRIPT);
    write_file(env.home.join("included"), "[core]\nhooksPath = ~/hooks\n");
    env.run_git("config --global include.path included");
    env
}

#[test]
fn workspace_commit_with_global_hook_runs_it_in_place_of_default_directory() {
    let env = create_environment_with_global_hook();
    write_script(env.repo.join(".git/hooks/pre-commit"), "exit 1");
    let directory = env.create_workspace("a", "");
    assert_commit_refused(&env, &directory, "SECRET", REJECTED).assert_stderr_contains("+SECRET");
    commit_work(&env, &directory, "public").assert_exit_code(0);
}

#[test]
fn workspace_commit_with_repository_hooks_path_still_runs_global_hook() {
    let env = create_environment_with_global_hook();
    let directory = env.create_workspace("a", "");
    env.run_git("config core.hooksPath /dev/null");
    assert_commit_refused(&env, &directory, "SECRET", REJECTED);
    write_script(env.repo.join(".git/hooks/pre-commit"), &format_logging_script("repository"));
    env.run_git("config core.hooksPath .git/hooks");
    assert_commit_refused(&env, &directory, "public", NOT_APPROVED);
    env.run_successfully("trust allow --yes");
    assert_commit_refused(&env, &directory, "SECRET", REJECTED);
    commit_work(&env, &directory, "public").assert_exit_code(0);
    assert_eq!(take_runs(&env), ["repository"]);
}

#[test]
fn workspace_commit_with_unapproved_hooks_path_still_runs_approved_hook() {
    let env = TestEnvironment::new();
    write_script(env.repo.join(".git/hooks/pre-commit"), SCAN_SCRIPT);
    env.run_successfully("trust allow --yes");
    env.run_git("config core.hooksPath /dev/null");
    assert_commit_refused(&env, &env.create_workspace("a", ""), "SECRET", REJECTED);
}

#[test]
fn workspace_commit_with_relative_global_hooks_path_needs_approval() {
    let env = TestEnvironment::new();
    write_script(env.repo.join(".githooks/pre-commit"), &format_logging_script("hook"));
    commit_without_hooks(&env, &env.repo);
    env.run_git("config --global core.hooksPath .githooks");
    let directory = env.create_workspace("a", "");
    assert_commit_refused(&env, &directory, "1", NOT_APPROVED);
    env.run_successfully("trust allow --yes");
    commit_work(&env, &directory, "1").assert_exit_code(0);
    assert_eq!(take_runs(&env), ["hook"]);
}

#[test]
fn workspace_commit_with_configured_global_hook_ignores_unapproved_override() {
    for setting in ["hook.scan.enabled false", "hook.scan.event ''", "hook.pre-commit.enabled false"] {
        let env = TestEnvironment::new();
        write_script(env.home.join("scan"), SCAN_SCRIPT);
        env.run_shell(
            &env.repo,
            "git config --global hook.scan.event pre-commit; git config --global hook.scan.command ~/scan",
        );
        env.run_git(&format!("config {setting}"));
        let directory = env.create_workspace("a", "");
        assert_commit_refused(&env, &directory, "SECRET", REJECTED);
        env.run_successfully("trust allow --yes");
        commit_work(&env, &directory, "SECRET").assert_exit_code(0);
    }
}

#[test]
fn workspace_commit_with_configured_repository_hook_runs_it_once_when_approved() {
    let env = TestEnvironment::new();
    write_script(env.repo.join("lint.sh"), &format_logging_script("lint"));
    commit_without_hooks(&env, &env.repo);
    env.run_shell(&env.repo, "git config hook.lint.event pre-commit; git config hook.lint.command ./lint.sh");
    let directory = env.create_workspace("a", "");
    assert_commit_refused(&env, &directory, "1", NOT_APPROVED);
    env.run_successfully("trust allow --yes");
    commit_work(&env, &directory, "1").assert_exit_code(0);
    write_script(directory.join("lint.sh"), &format_logging_script("changed"));
    assert_commit_refused(&env, &directory, "2", NOT_APPROVED);
    assert_eq!(take_runs(&env), ["lint"]);
}

#[test]
fn workspace_commit_with_global_hook_runs_no_unapproved_program_through_it() {
    let env = create_environment_with_global_hook();
    write_script(env.home.join("program"), &format_logging_script("program"));
    let directory = env.create_workspace("a", "");
    env.run_shell(&env.repo, "git config diff.x.textconv ~/program; echo '* diff=x' > .git/info/attributes");
    assert_commit_refused(&env, &directory, "SECRET", REJECTED);
    env.run_shell(&env.repo, "git config diff.external ~/program");
    assert_commit_refused(&env, &directory, "SECRET", NOT_APPROVED);
    assert_eq!(take_runs(&env), [""; 0]);
}

#[test]
fn workspace_list_after_optional_excludes_file_changes_shows_dirty() {
    let env = TestEnvironment::new();
    write_file(env.home.join("excludes"), "notes\n");
    env.run_git("config --global core.excludesFile ':(optional)~/excludes'");
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "echo notes > notes; touch -d '1 hour ago' notes README .");
    // A git before 2.52 takes the prefix for a part of the path.
    let is_dirty = !env.run_git_in(&directory, ["status", "--short"]).is_empty();
    for _ in 0..2 {
        assert_eq!(env.get_list_row("workspace list", "a")["dirty"], is_dirty);
    }
    write_file(env.home.join("excludes"), "");
    assert_eq!(env.get_list_row("workspace list", "a")["dirty"], true);
}
