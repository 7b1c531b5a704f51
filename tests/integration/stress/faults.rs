//! Kills multi-step commands at each step, and makes their writes fail.

use std::path::{Path, PathBuf};

use super::kills::{build_shim_script, build_strace_script, install_killing_shims};
use crate::db::released_stores as stores;
use crate::support::*;

/// Creates a commit, and staged, unstaged, untracked and ignored files.
const CREATE_WORK_SCRIPT: &str = "echo ignored > .gitignore; git add .; git commit -qm work
    echo 1 > staged; git add staged; echo 2 >> staged; echo 3 > untracked; echo 4 > ignored";
/// Prints everything that [`CREATE_WORK_SCRIPT`] creates.
const PRINT_WORK_SCRIPT: &str =
    "git log --format=%s; git status -sb --ignored; git show :staged; cat staged untracked ignored";

const REMOVE_COMMAND: &str = "workspace remove a --force --yes";
const UNDO_COMMAND: &str = "workspace undo a";
const SHELVE_COMMAND: &str = "workspace shelve a --yes";
const RESTORE_COMMAND: &str = "workspace restore a";

/// Runs `line` repeatedly, and kills it at a different step each time: after each call of git or tmux, and before each
/// rename and each sync. `prepare` is called before each run, and `verify` after it.
fn kill_at_each_step(env: &TestEnvironment, line: &str, prepare: impl Fn(), verify: impl Fn()) {
    install_killing_shims(env);
    let kill_count = run_until_not_killed(env, |step| build_shim_script(step, line), &prepare, &verify);
    assert!(kill_count > 0, "`{line}` was never killed after a call of git or tmux");

    run_until_not_killed(env, |step| build_strace_script("/^rename", step, line), &prepare, &verify);
    let kill_count = run_until_not_killed(env, |step| build_strace_script("/sync$", step, line), &prepare, &verify);
    assert!(kill_count > 0, "`{line}` never synced a file");
}

/// Runs the script for step 1, 2 and so on, until a run is not killed. Returns the number of killed runs.
fn run_until_not_killed(
    env: &TestEnvironment,
    build_script: impl Fn(usize) -> String,
    prepare: impl Fn(),
    verify: impl Fn(),
) -> usize {
    let mut kill_count = 0;
    loop {
        prepare();
        let script = build_script(kill_count + 1);
        eprintln!("{script}");
        let result = env.spawn_command(env.build_command("sh").args(["-c", &script])).wait_for_exit();
        assert!(matches!(result.exit_code, 0 | -1), "{result}"); // -1 stands for a signal
        env.run_successfully("workspace list"); // runs the crash recovery
        verify();
        if result.exit_code == 0 {
            return kill_count;
        }
        kill_count += 1;
    }
}

/// An environment whose workspace `a` has every kind of work.
struct WorkspaceFixture {
    env: TestEnvironment,
    directory: PathBuf,
    /// The initial output of [`PRINT_WORK_SCRIPT`].
    expected_work: String,
}

impl WorkspaceFixture {
    fn new() -> Self {
        let env = TestEnvironment::new();
        let directory = env.create_workspace("a", "");
        env.run_shell(&directory, CREATE_WORK_SCRIPT);
        let expected_work = env.run_shell(&directory, PRINT_WORK_SCRIPT);
        Self { env, directory, expected_work }
    }

    #[track_caller]
    fn assert_work_unchanged(&self) {
        assert_eq!(self.env.run_shell(&self.directory, PRINT_WORK_SCRIPT), self.expected_work);
    }

    /// Asserts that the workspace is intact, after running `recovery_command` if its directory is missing.
    #[track_caller]
    fn assert_recoverable(&self, recovery_command: &str) {
        if !self.directory.exists() {
            self.env.run_successfully(recovery_command);
        }
        self.assert_work_unchanged();
        assert_eq!(self.env.get_list_row("workspace list", "a")["dirty"], true);
        assert_eq!(count_worktrees(&self.env), 2);
    }
}

fn count_worktrees(env: &TestEnvironment) -> usize {
    env.run_git("worktree list").lines().count()
}

fn assert_killed_removal_is_recoverable(removal_command: &str, recovery_command: &str) {
    let fixture = WorkspaceFixture::new();
    kill_at_each_step(&fixture.env, removal_command, || {}, || fixture.assert_recoverable(recovery_command));
}

fn assert_killed_recovery_is_repeatable(removal_command: &str, recovery_command: &str) {
    let fixture = WorkspaceFixture::new();
    let remove_workspace = || {
        fixture.env.run_successfully(removal_command);
    };
    let verify = || fixture.assert_recoverable(recovery_command);
    kill_at_each_step(&fixture.env, recovery_command, remove_workspace, verify);
}

#[test]
fn workspace_remove_killed_at_any_step_loses_no_work() {
    assert_killed_removal_is_recoverable(REMOVE_COMMAND, UNDO_COMMAND);
}

#[test]
fn workspace_shelve_killed_at_any_step_loses_no_work() {
    assert_killed_removal_is_recoverable(SHELVE_COMMAND, RESTORE_COMMAND);
}

#[test]
fn workspace_undo_killed_at_any_step_loses_no_work() {
    assert_killed_recovery_is_repeatable(REMOVE_COMMAND, UNDO_COMMAND);
}

#[test]
fn workspace_restore_killed_at_any_step_loses_no_work() {
    assert_killed_recovery_is_repeatable(SHELVE_COMMAND, RESTORE_COMMAND);
}

#[test]
fn workspace_new_killed_at_any_step_is_atomic() {
    let env = TestEnvironment::new();
    let verify = || {
        let path_result = env.run_inspan("workspace path a");
        if path_result.exit_code == 0 {
            assert_eq!(read_file(Path::new(path_result.stdout.trim_end()).join("README")), "hello\n");
            env.run_successfully("workspace remove a --yes");
        }
        assert_eq!(env.list_branches(), ["main"]);
        assert_eq!(count_worktrees(&env), 1);
    };
    kill_at_each_step(&env, "workspace new a", || {}, verify);
}

#[test]
fn workspace_merge_killed_at_any_step_is_unapplied_or_undoable() {
    let fixture = WorkspaceFixture::new();
    let env = &fixture.env;
    let original_head = env.run_git("rev-parse HEAD");
    write_file(env.repo.join("README"), "the user's edit");
    let verify = || {
        if env.run_git("rev-parse HEAD") != original_head {
            env.run_successfully("workspace merge --undo --yes");
        }
        assert_eq!(env.run_git("rev-parse HEAD"), original_head);
        assert_eq!(env.run_git("status -s"), " M README");
        fixture.assert_work_unchanged();
    };
    kill_at_each_step(env, "workspace merge a --yes", || {}, verify);
}

#[test]
fn agent_start_killed_at_any_step_prompts_once_or_leaves_no_agent() {
    let env = TestEnvironment::new();
    env.run_successfully("watchdog stop");
    env.create_workspace("a", "");
    let clear_received_prompts = || write_file(env.home.join("mock/b.prompts"), "");
    let verify = || {
        let is_running = list_field_values(&env, "agent list", "state").iter().any(|state| state != "exited");
        if is_running {
            wait_until("the prompt", || !env.get_received_prompts("b").is_empty());
            env.run_successfully("agent stop b");
        }
        wait_until("the agent's pane to close", || env.run_tmux("list-panes -a").lines().count() == 1);
        let expected_prompts: &[&str] = if is_running { &["hello"] } else { &[] };
        assert_eq!(env.get_received_prompts("b"), expected_prompts);
    };
    let line = "agent start a --agent hooked --name b --prompt hello --no-wait";
    kill_at_each_step(&env, line, clear_received_prompts, verify);
}

#[test]
fn database_migration_killed_at_any_step_loses_no_row() {
    /// A migration writes many pages, so it is killed only at every seventh write.
    const WRITE_STRIDE: usize = 7;
    let env = TestEnvironment::new();
    let release_directory = Path::new(stores::RELEASED_STORES_DIRECTORY).join("0.1.0");
    let install = || stores::install_released_stores(&env, &release_directory);
    let verify = || stores::assert_migration_preserves_rows(&env);
    let line = "--project shop board list";
    let sync_kill_count = run_until_not_killed(&env, |step| build_strace_script("/sync$", step, line), install, verify);
    let write_kill_count =
        run_until_not_killed(&env, |step| build_strace_script("pwrite64", step * WRITE_STRIDE, line), install, verify);
    assert!(sync_kill_count + write_kill_count > 5);
}

/// Asserts that `output`, which ends with a command's exit status in brackets, reports an error with status 1.
#[track_caller]
fn assert_reports_failure(output: &str, description: &str) {
    assert!(output.contains("error: ") && output.ends_with("[1]"), "{description}: {output}");
}

#[test]
fn writing_command_with_full_disk_fails_without_data_loss() {
    let fixture = WorkspaceFixture::new();
    let env = &fixture.env;
    env.run_successfully("board add kept");
    let original_config = read_file(env.get_config_path());
    for line in [
        "workspace new b",
        REMOVE_COMMAND,
        SHELVE_COMMAND,
        "workspace merge a --yes",
        "board add lost",
        "mail send human lost",
        "config set ports.width 5",
    ] {
        // A file size limit of 0 fails every write to a file, as a full disk does. The pipe is exempt from it.
        let script = format!("(trap '' XFSZ; ulimit -f 0; inspan {line} 2>&1 || echo \"[$?]\") | cat");
        assert_reports_failure(&env.run_shell(&env.repo, &script), line);
        fixture.assert_recoverable(UNDO_COMMAND);
    }
    assert_eq!(read_file(env.get_config_path()), original_config);
    assert_eq!(env.list_branches(), ["a", "main"]);
    assert_eq!(list_field_values(env, "board list", "title"), ["kept"]);
}

#[test]
fn workspace_command_with_read_only_directory_fails_without_data_loss() {
    let fixture = WorkspaceFixture::new();
    let env = &fixture.env;
    // Root ignores file modes unless it drops these capabilities.
    let is_root = rustix::process::geteuid().is_root();
    let wrapper = if is_root { "setpriv --bounding-set=-dac_override,-dac_read_search,-fowner" } else { "" };
    let workspaces_directory = fixture.directory.parent().unwrap().to_owned();
    for directory in [env.get_state_directory(), env.repo.join(".git"), workspaces_directory] {
        let directory = directory.display();
        for line in ["workspace new b", REMOVE_COMMAND, SHELVE_COMMAND] {
            let script = format!(
                "chmod -R a-w {directory}; {wrapper} inspan {line} 2>&1 || echo \"[$?]\"; chmod -R u+w {directory}"
            );
            assert_reports_failure(&env.run_shell(&env.repo, &script), &format!("{line} with read-only {directory}"));
            env.run_successfully("workspace list");
            fixture.assert_recoverable(UNDO_COMMAND);
        }
    }
}
