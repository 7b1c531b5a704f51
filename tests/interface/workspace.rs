use std::path::PathBuf;

use insta::assert_snapshot;

use crate::fixtures::{STARTUP_KEYS, attach_transcript, create_environment};
use crate::recorder::Recorder;
use crate::support::{wait_until, write_file};

#[test]
fn workspace_inspection_with_uncommitted_changes_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    let workspace_path = PathBuf::from(recorder.record_success("workspace new login")["path"].as_str().unwrap());
    // Any process on the host can listen on the workspace's ports.
    recorder.record_command("workspace show login", 0, &["listening"]);
    recorder.record_success("workspace path login");
    recorder.record_success("workspace commit login -m Empty");
    write_file(workspace_path.join("login.txt"), "one\n");
    recorder.record_success("workspace commit login -m 'Add login'");
    write_file(workspace_path.join("README"), "changed\n");
    write_file(workspace_path.join("image.bin"), [0, 1, 2]);
    recorder.record_success("workspace diff login --committed");
    recorder.record_success("workspace diff login --stat");
    recorder.record_success("workspace files login");
    recorder.record_success("workspace files login --tree");
    recorder.record_success("workspace exec login -- echo hello");
    recorder.record_failure("workspace exec --all -- sh -c 'echo broken; exit 7'", 1);
    recorder.record_command("workspace exec login -- ./missing", 1, &["output"]);
    recorder.record_command("workspace open login", 0, &["session"]);
    recorder.record_success("workspace rename login sign-in --branch");

    recorder.record_success("workspace import");
    environment.run_git("worktree add -q -b hotfix ../hotfix");
    recorder.record_success("workspace import");
    std::fs::remove_dir_all(environment.home.join("hotfix")).unwrap();
    recorder.record_success("workspace list");

    assert_snapshot!(recorder);
}

#[test]
fn workspace_scripts_with_each_result_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.create_idle_agent("login", "hooked", "");
    recorder.record_success("workspace logs login");
    environment.run_successfully("env set MODE=test");
    environment.run_successfully("script set setup 'echo installed'");
    environment.run_successfully("script set check 'echo broken; exit 7'");
    environment.run_successfully("script set run 'echo served'");
    recorder.record_success("workspace setup login --detach");
    wait_until("the setup script", || environment.run_json("workspace logs login setup")[0]["state"] == "succeeded");
    recorder.record_success("workspace setup login");
    recorder.record_success("workspace setup login --skip");
    recorder.record_failure("workspace run login --check", 1);
    recorder.record_success("workspace run login --wait");
    recorder.record_success("workspace logs login");
    environment.run_successfully("script set run 'sleep 600'");
    recorder.record_success("workspace run login");
    wait_until("the run script", || environment.run_json("workspace logs login run")[0]["state"] == "running");
    wait_until("the setup pane to exit", || environment.get_list_row("tab list login", "setup")["state"] == "exited");
    recorder.record_command("workspace show login", 0, &["listening"]);
    recorder.record_success("workspace run login --stop");

    assert_snapshot!(recorder);
}

#[test]
fn workspace_merge_with_each_result_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    for (name, file) in [("first", "README"), ("second", "README"), ("third", "third.txt")] {
        environment.commit_file(&environment.create_workspace(name, ""), file, name);
    }
    recorder.record_success("workspace conflicts");
    recorder.record_success("workspace conflicts --order");
    recorder.record_success("workspace merge first --yes");
    recorder.record_success("workspace merge --undo --yes");
    recorder.record_failure("workspace merge first --check false --yes", 1);
    recorder.record_success("workspace merge first --check true --yes");
    recorder.record_success("workspace merge first --check true --yes");
    recorder.record_success("workspace merge first --yes");
    recorder.record_success("workspace conflicts");
    recorder.record_failure("workspace merge second --check true --yes", 3);
    recorder.record_failure("workspace merge second --yes", 3);
    write_file(environment.repo.join("README"), "uncommitted");
    write_file(environment.repo.join("third.txt"), "untracked");
    recorder.record_failure("workspace merge third --check true --yes", 3);
    environment.run_shell(&environment.repo, "git checkout README; rm third.txt");
    recorder.record_success("workspace sync third");
    recorder.record_failure("workspace sync second third --keep-conflicts", 3);
    recorder.record_success("workspace list second");
    recorder.record_success("workspace clean --dry-run");
    recorder.record_success("workspace clean --yes");
    recorder.record_success("workspace clean --yes");

    assert_snapshot!(recorder);
}

#[test]
fn workspace_removal_with_unsaved_work_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    let workspace_path = environment.create_workspace("login", "");
    environment.commit_file(&workspace_path, "login.txt", "committed\n");
    write_file(workspace_path.join("login.txt"), "uncommitted\n");
    recorder.record_success("workspace shelve login --yes");
    recorder.record_success("workspace list login");
    recorder.record_success("workspace restore login");
    recorder.record_success("workspace restore login");
    recorder.record_success("workspace remove login --force --yes");
    recorder.record_success("workspace undo login");
    environment.run_successfully("workspace remove login --force --yes");
    environment.create_workspace("unused", "");
    recorder.record_success("workspace remove unused --yes");
    recorder.record_success("workspace trash");
    recorder.record_failure("workspace trash login --empty --yes", 3);
    recorder.record_success("workspace trash login --empty --force --yes");

    assert_snapshot!(recorder);
}

#[test]
fn workspace_pick_with_two_attempts_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    recorder.record_command("workspace new single --agent hooked", 0, STARTUP_KEYS);
    let attempts = recorder.record_command("workspace new parser --agent hooked --count 2", 0, STARTUP_KEYS);
    let winner = attempts[0]["name"].as_str().unwrap();
    environment.run_successfully("agent wait --all");
    environment.run_successfully(&format!("agent send {winner} 'RUN: echo parser > parser.txt' --wait"));
    attach_transcript(&environment, winner);
    recorder.record_success("workspace compare parser --check 'test -e parser.txt'");
    recorder.record_success(&format!("workspace pick {winner} --yes"));
    recorder.record_success("workspace compare parser --no-check");
    assert_snapshot!(recorder);
}
