//! The hooks and the programs that a push runs.

use super::*;

#[test]
fn push_with_pre_push_hook_needs_approval_and_obeys_it() {
    let (env, login) = create_local_project();
    write_script(env.repo.join(".git/hooks/pre-push"), r#"{ echo "$1"; cat; } > ~/input; echo 'tests fail'; exit 1"#);
    env.run_failing("workspace push login", 3, "GIT_PROGRAM_NOT_APPROVED");
    assert!(!env.home.join("input").exists());

    env.run_successfully("trust allow --yes");
    env.run_failing("workspace push login", 3, "GIT_HOOK_REJECTED").assert_stderr_contains("tests fail");
    let head = get_head(&env, &login);
    let expected_input = format!("origin\n{head} {head} refs/heads/login {}\n", "0".repeat(40));
    assert_eq!(read_file(env.home.join("input")), expected_input);
    assert_eq!(get_remote_tip(&env, "origin", "login"), "");

    env.run_successfully("workspace push login --no-verify");
    assert_eq!(get_remote_tip(&env, "origin", "login"), head);
}

#[test]
fn push_with_unapproved_transport_program_is_refused() {
    let (env, _) = create_local_project();
    env.run_git("config remote.origin.receivepack 'touch ~/ran; git-receive-pack'");
    env.run_failing("workspace push login --no-verify", 3, "GIT_TRANSPORT_NOT_ALLOWED");
    assert!(!env.home.join("ran").exists());
}

#[test]
fn push_with_lfs_file_uploads_it_even_without_hook_or_verification() {
    let (env, login) = create_local_project();
    env.run_shell(&env.repo, "git remote set-url origin file://$HOME/origin.git; git lfs install --skip-repo");
    write_file(login.join(".gitattributes"), "*.bin filter=lfs -text\n");
    write_file(login.join("model.bin"), "weights\n");
    env.run_successfully("workspace commit login -m Model");
    env.run_shell(&env.repo, "rm -f .git/hooks/pre-push");
    env.run_successfully("workspace push login --no-verify");
    assert_eq!(env.run_shell(&env.home, "find origin.git/lfs/objects -type f -exec cat {} +"), "weights");
}
