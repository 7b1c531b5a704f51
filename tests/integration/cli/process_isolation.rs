//! What a command must not leak, hold or change outside inspan.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn agent_start_creates_state_directories_with_mode_700() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let directories = env.run_shell(&env.get_state_directory(), "find \"$PWD\" -type d");
    assert!(directories.contains("projects"));
    for directory in directories.lines() {
        assert_eq!(std::fs::metadata(directory).unwrap().permissions().mode() & 0o777, 0o700, "{directory}");
    }
}

#[test]
fn workspace_conflicts_creates_temporary_directories_with_mode_700() {
    let env = TestEnvironment::new();
    write_file(env.create_workspace("a", "").join("secret"), "uncommitted");
    let real_git = which::which("git").unwrap();
    let record_modes = "find \"$TMPDIR\" -mindepth 1 -maxdepth 1 -printf '%m\\n' >>~/modes 2>/dev/null";
    write_script(env.home.join("bin/git"), &format!("{record_modes}\nexec {} \"$@\"", real_git.display()));
    env.run_shell(&env.repo, "mkdir ~/tmp; umask 022; PATH=~/bin:$PATH TMPDIR=~/tmp inspan workspace conflicts");
    assert_eq!(env.run_shell(&env.home, "sort -u modes"), "700");
}

#[test]
fn agent_commands_on_users_tmux_server_change_no_settings() {
    let env = TestEnvironment::new();
    env.run_tmux("new-session -d -s mine sleep 600");
    let show_settings =
        "show -g \\; show -gw \\; show -s \\; show-hooks -g \\; list-keys \\; show-environment -g \\; list-buffers";
    let expected_settings = env.run_tmux(show_settings);
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a hello --wait");
    env.run_successfully("workspace remove a --yes");
    assert_eq!(env.run_tmux(show_settings), expected_settings);
}

#[test]
fn workspace_new_under_flock_leaves_no_process_holding_the_lock() {
    let env = TestEnvironment::new();
    env.run_shell(&env.repo, "flock ~/lock inspan workspace new a --agent hooked");
    assert!(is_process_running(env.wait_for_watchdog_pid()));
    env.run_shell(&env.repo, "flock --nonblock ~/lock true");
}

#[test]
fn workspace_exec_with_extra_descriptor_passes_it_to_the_command() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "");
    assert_eq!(env.run_shell(&env.repo, "echo passed | inspan workspace exec a -- sh -c 'cat <&7' 7<&0"), "passed");
}

#[test]
fn workspace_diff_with_closed_stdout_succeeds_silently() {
    let env = TestEnvironment::new();
    write_file(env.repo.join("large"), "line\n".repeat(100_000));
    let script = "{ inspan workspace diff 2>&3; echo $? >&3; } 3>../stderr | head -c 4; cat ../stderr";
    assert_eq!(env.run_shell(&env.repo, script), "diff0");
}
