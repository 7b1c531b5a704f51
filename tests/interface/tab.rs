use insta::assert_snapshot;

use crate::fixtures::create_environment;
use crate::recorder::Recorder;
use crate::support::{wait_until, write_script};

#[test]
fn tab_with_every_kind_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.create_workspace("login", "");
    recorder.record_success("tab list login");
    recorder.record_success("tab new login");
    recorder.record_success("tab new login --name server --select -- sh -c 'echo ready; exec sleep 600'");
    recorder.record_success("tab new login --name helper --agent hooked");
    recorder.record_success("tab select shell -w login");
    recorder.record_success("tab next -w login");
    recorder.record_success("tab prev -w login");
    recorder.record_success("tab rename shell console -w login");
    recorder.record_success("tab detach server -w login");
    recorder.record_success("tab list login");
    recorder.record_success("tab attach server -w login");
    wait_until("the tab's output", || {
        environment.run_successfully("tab transcript server -w login").stdout.contains("ready")
    });
    recorder.record_success("tab transcript server -w login");
    recorder.record_success("tab transcript server -w login --save");
    recorder.record_success("tab transcript --list");
    environment.run_successfully("tab select console -w login");
    recorder.record_success("tab restart server -w login --yes");
    recorder.record_success("tab restart helper -w login --yes");
    recorder.record_success("tab close server -w login --yes");

    let arguments = "tab view README -w login --pager";
    let outcome = environment
        .spawn_command(environment.build_inspan_command(arguments).arg("--json").env("PAGER", "tail -f"))
        .wait_for_exit()
        .assert_exit_code(0);
    recorder.record_outcome(arguments, &outcome, &[]);

    recorder.record_success("tab clean --dry-run");
    environment.run_successfully("script set setup false");
    environment.run_inspan("workspace setup login").assert_exit_code(1);
    wait_until("the script's pane to exit", || {
        environment.get_list_row("tab list login", "setup")["state"] == "exited"
    });
    recorder.record_success("tab list login");
    recorder.record_success("tab clean --dry-run");
    recorder.record_success("tab clean");

    assert_snapshot!(recorder);
}

#[test]
fn tab_new_with_pane_already_closed_matches_json_snapshot() {
    let environment = create_environment();
    let mut recorder = Recorder::new(&environment);
    environment.run_successfully("workspace open main");
    // The wrapper closes the new window before inspan lists panes, as if its program had exited immediately.
    let wrapper = format!(
        r#"case "$*" in *list-panes*) {tmux} kill-window -t :=transient 2>/dev/null ;; esac; exec {tmux} "$@""#,
        tmux = environment.run_shell(&environment.home, "command -v tmux")
    );
    write_script(environment.home.join("bin/tmux"), &wrapper);
    let search_path = format!("{}/bin:{}", environment.home.display(), environment.variables["PATH"]);
    let arguments = "tab new main --name transient";
    let outcome = environment
        .spawn_command(environment.build_inspan_command(arguments).arg("--json").env("PATH", search_path))
        .wait_for_exit()
        .assert_exit_code(0);
    recorder.record_outcome(arguments, &outcome, &[]);
    assert_snapshot!(recorder);
}
