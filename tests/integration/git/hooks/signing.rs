//! The signatures of the commits that inspan makes.

use super::helpers::*;
use crate::support::*;

/// Creates an SSH key with `passphrase`, and makes the config of `scope` sign with it.
fn enable_signing(env: &TestEnvironment, scope: &str, passphrase: &str) {
    let script = format!(
        "ssh-keygen -q -t ed25519 -N '{passphrase}' -f ~/key; echo \"test@example.invalid $(cat ~/key.pub)\" > ~/signers
         git config --global gpg.ssh.allowedSignersFile ~/signers
         git config {scope} gpg.format ssh; git config {scope} user.signingKey ~/key; git config {scope} commit.gpgSign true"
    );
    env.run_shell(&env.repo, &script);
}

fn is_signed(env: &TestEnvironment, revision: &str) -> bool {
    env.run_git(&format!("log -1 --format=%G? {revision}")) == "G"
}

#[test]
fn workspace_commands_with_global_signing_sign_every_commit() {
    let env = TestEnvironment::new();
    enable_signing(&env, "--global", "");
    let verbs = [
        "sync",
        "sync --rebase",
        "merge --yes",
        "merge --yes --squash",
        "merge --yes --rebase",
        "merge --yes --check true",
    ];
    for (index, verb) in verbs.into_iter().enumerate() {
        let name = format!("w{index}");
        write_file(env.create_workspace(&name, "").join(&name), "1");
        env.run_successfully(&format!("workspace commit {name} -m x"));
        env.commit_file(&env.repo, "other", &name);
        env.run_successfully(&format!("workspace {verb} {name}"));
    }
    // Only the first commit is older than the setting.
    assert_eq!(env.run_git("log --branches --format=%G?").replace("G\n", "").replace("\nG", ""), "N");
}

#[test]
fn workspace_commit_with_repository_signing_signs_once_approved() {
    let env = TestEnvironment::new();
    enable_signing(&env, "--local", "");
    let directory = env.create_workspace("a", "");
    assert_commit_refused(&env, &directory, "1", NOT_APPROVED).assert_stderr_contains("commit.gpgsign");
    env.run_successfully("trust allow --yes");
    commit_work(&env, &directory, "1").assert_exit_code(0);
    assert!(is_signed(&env, "a"));
}

#[test]
fn workspace_commit_with_repository_that_turns_off_signing_signs_until_approved() {
    let env = TestEnvironment::new();
    enable_signing(&env, "--global", "");
    env.run_git("config commit.gpgSign false");
    let directory = env.create_workspace("a", "");
    commit_work(&env, &directory, "1").assert_exit_code(0);
    assert!(is_signed(&env, "a"));
    env.run_successfully("trust allow --yes");
    commit_work(&env, &directory, "2").assert_exit_code(0);
    assert!(!is_signed(&env, "a"));
}

#[test]
fn workspace_commit_with_unapproved_signing_program_never_runs_it() {
    let env = TestEnvironment::new();
    enable_signing(&env, "--global", "");
    write_script(env.home.join("program"), &format_logging_script("program"));
    env.run_shell(&env.repo, "git config gpg.ssh.program ~/program");
    assert_commit_refused(&env, &env.create_workspace("a", ""), "1", NOT_APPROVED);
    env.run_successfully("workspace commit a -m x --no-verify");
    assert_eq!(take_runs(&env), [""; 0]);
    env.run_git("config --unset gpg.ssh.program");
    assert!(is_signed(&env, "a"));
}

#[test]
fn workspace_commit_with_unused_signing_settings_needs_no_approval() {
    let env = TestEnvironment::new();
    env.run_shell(&env.repo, "git config commit.gpgSign false; git config user.signingKey ABCD");
    commit_work(&env, &env.create_workspace("a", ""), "1").assert_exit_code(0);
}

#[test]
fn workspace_commit_with_encrypted_key_asks_for_passphrase_on_terminal() {
    let env = TestEnvironment::new();
    enable_signing(&env, "--global", "open sesame");
    write_file(env.create_workspace("a", "").join("work"), "1");
    let terminal = TestTerminal::open_with_size(&env, 100, 24);
    terminal.enter_line("inspan workspace commit a -m x");
    terminal.wait_for_text("Enter passphrase");
    terminal.enter_line("open sesame");
    terminal.wait_for_text("Committed 1 file");
    assert!(is_signed(&env, "a"));
}

#[test]
fn workspace_commands_that_make_only_internal_commits_run_no_signer_or_hook() {
    let env = TestEnvironment::new();
    for name in ["a", "b"] {
        let directory = env.create_workspace(name, "");
        env.commit_file(&directory, "README", name);
        write_file(directory.join("draft"), name);
    }
    for file in ["signer", "hooks/pre-commit", "hooks/reference-transaction", "hooks/post-index-change"] {
        write_script(env.home.join(file), &format_logging_script(file));
    }
    env.run_shell(&env.repo, "git config --global commit.gpgSign true; git config --global gpg.program ~/signer");
    env.run_shell(&env.repo, "git config --global core.hooksPath ~/hooks");
    assert_eq!(env.run_json("workspace conflicts").as_array().unwrap().len(), 1);
    env.run_successfully("workspace list");
    env.run_successfully("workspace shelve a --yes");
    assert_eq!(take_runs(&env), [""; 0]);
}
