//! The format of errors, and the errors that any command can have.

use insta::assert_snapshot;

use crate::support::*;

#[test]
fn failing_command_with_json_prints_error_object_last() {
    let env = TestEnvironment::new();
    assert_snapshot!(env.run_inspan("--json -C / workspace path a"), @r#"
    error: / is not in a git repository
    hint: go to one, or name it with `-C DIR` or `--project NAME`
    {"code":"NOT_IN_REPOSITORY","message":"/ is not in a git repository","hint":"go to one, or name it with `-C DIR` or `--project NAME`"}
    [exit 1]
    "#);
}

#[test]
fn unknown_option_with_json_prints_error_object() {
    let env = TestEnvironment::new();
    env.run_failing("workspace list --nonexistent", 2, "INVALID_ARGUMENT");
}

#[test]
fn workspace_new_with_missing_or_old_program_names_it() {
    let mut env = TestEnvironment::new();
    let bin = env.home.join("bin");
    let real_git = which::which("git").unwrap();
    env.variables.insert("PATH".into(), bin.display().to_string());
    assert_snapshot!(env.run_inspan("workspace new a"), @r"
    error: git is not on PATH; inspan needs git 2.39 or later
    hint: install it, for example with `sudo apt install git` or `brew install git`
    [exit 1]
    ");
    write_script(bin.join("git"), "echo git version 2.38.9");
    assert_snapshot!(env.run_inspan("workspace new a"), @r"
    error: inspan needs git 2.39 or later, but ~/bin/git is git version 2.38.9
    hint: upgrade it, for example with `sudo apt install git` or `brew install git`
    [exit 1]
    ");
    write_script(bin.join("git"), &format!("exec {} \"$@\"", real_git.display()));
    env.run_failing("workspace new a", 1, "PROGRAM_NOT_FOUND").assert_stderr_contains("tmux");
    write_script(bin.join("tmux"), "echo tmux 3.1c");
    env.run_failing("workspace new a", 1, "PROGRAM_TOO_OLD").assert_stderr_contains("tmux 3.2");
    assert_eq!(env.list_branches(), ["main"]);
}
