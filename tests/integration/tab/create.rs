//! `tab new` and `tab view`.

use crate::support::*;

#[test]
fn new_with_name_in_use_appends_number() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_inspan_in(&directory, "tab new").assert_exit_code(0).assert_stderr_contains("Opened tab `shell-2`");
}

#[test]
fn new_with_missing_program_fails() {
    let env = TestEnvironment::new();
    env.run_failing("tab new main -- no-such-program", 1, "PROGRAM_NOT_FOUND")
        .assert_stderr_contains("no-such-program");
}

#[test]
fn new_without_client_opens_large_resizable_window() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("tab new a");
    let sizes = env.run_tmux("list-windows -a -F '#{window_width}x#{window_height} #{window-size}'");
    assert_eq!(Vec::from_iter(sizes.lines()), ["160x48 latest"; 2]);
}

#[test]
fn view_with_special_or_external_file_is_refused() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.run_shell(&directory, "ln -s README link; ln -s ~ out; mkfifo pipe; mkdir directory");
    for path in ["link", "out/.gitconfig", "pipe", "directory", "../../../../../../.gitconfig"] {
        env.run_failing(&format!("tab view -w a {path}"), 3, "TAB_FILE_NOT_VIEWABLE");
    }
    let absolute_path = env.home.join(".gitconfig");
    env.run_failing(&format!("tab view -w a {}", absolute_path.display()), 3, "TAB_FILE_NOT_VIEWABLE");
}

#[test]
fn view_with_shell_syntax_in_file_name_passes_it_literally() {
    let mut env = TestEnvironment::new();
    write_script(env.home.join("editor"), "printf '%s\\n' \"$@\" > ~/opened");
    env.variables.insert("EDITOR".into(), "~/editor --wait".into());
    let directory = env.create_workspace("a", "");
    write_file(directory.join("-a $(b).txt"), "");
    env.run_successfully("tab view -w a -- '-a $(b).txt'");
    let expected = format!("--wait\n{}/-a $(b).txt\n", directory.display());
    wait_until("the editor", || std::fs::read_to_string(env.home.join("opened")).is_ok_and(|text| text == expected));
}
