//! Behaviour on an interactive terminal: confirmation prompts, session switching and table layout.

use crate::support::*;

#[test]
fn workspace_new_with_prompt_does_not_attach() {
    let env = TestEnvironment::new();
    let terminal = TestTerminal::open_with_size(&env, 120, 30);
    terminal.enter_line("inspan workspace new a --agent hooked --prompt hello; echo status $?");
    terminal.wait_for_text("status 0");
    assert_eq!(env.run_tmux("list-clients"), "");
}

#[test]
fn workspace_new_without_prompt_switches_client() {
    let env = TestEnvironment::new();
    let terminal = TestTerminal::open_with_size(&env, 120, 30);
    terminal.enter_line("inspan workspace new b");
    terminal.wait_for_session("shop-b-");
    terminal.enter_line("inspan workspace new c");
    terminal.wait_for_session("shop-c-");
}

#[test]
fn agent_attach_inside_other_session_switches_client() {
    let env = TestEnvironment::new();
    env.create_workspace("a", "--agent hooked --prompt hello");
    let terminal = TestTerminal::open_with_size(&env, 120, 30);
    terminal.enter_line("inspan workspace new b");
    terminal.wait_for_session("shop-b-");
    terminal.enter_line("inspan agent attach a");
    terminal.wait_for_session("shop-a-");
    terminal.wait_for_text("reply 1");
}

#[test]
fn workspace_remove_from_own_session_completes_and_switches_client() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    let terminal = TestTerminal::open_with_size(&env, 120, 30);
    terminal.enter_line("inspan workspace open a");
    terminal.wait_for_session("shop-a-");
    terminal.enter_line("inspan workspace remove .");
    terminal.wait_for_text("Remove `a`? [y/N]");
    terminal.enter_line("y");
    terminal.wait_for_session("shop-main-");
    wait_until("the session to close", || env.run_tmux("list-sessions").lines().count() == 1);
    assert!(!directory.exists());
    assert_eq!(env.list_branches(), ["main"]);
}

#[test]
fn workspace_remove_with_attached_client_switches_to_previous_session() {
    let env = TestEnvironment::new();
    env.create_workspace("other", "");
    env.create_idle_agent("a", "hooked", "");
    let terminal = TestTerminal::open_with_size(&env, 120, 30);
    terminal.enter_line("tmux new-session -s previous sh -i");
    terminal.wait_for_session("previous");
    terminal.enter_line("inspan workspace open a");
    terminal.wait_for_session("shop-a-");
    env.run_successfully("workspace remove a --yes");
    terminal.wait_for_session("previous");
}

#[test]
fn workspace_merge_with_change_during_confirmation_is_refused() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("a", "");
    env.commit_file(&directory, "new", "x");
    let terminal = TestTerminal::open_with_size(&env, 160, 30);
    let original_commit = env.run_git("rev-parse main");
    let change_base = format!("git branch moved main; {INSPAN_EXECUTABLE} workspace sync a --onto moved 2>&1");
    for (concurrent_script, working_directory, expected_code, expected_branch) in [
        ("git commit -q --allow-empty -m unseen", &directory, "MERGE_SOURCE_CHANGED", "`a`"),
        (&change_base, &env.repo, "MERGE_TARGET_CHANGED", "`moved`"),
    ] {
        terminal.enter_line("clear; inspan --json workspace merge a; echo status $?");
        wait_until("the confirmation prompt", || terminal.capture_screen().trim_end().ends_with("into `main`? [y/N]"));
        env.run_shell(working_directory, concurrent_script);
        terminal.enter_line("y");
        let screen = terminal.wait_for_text("status 3");
        let error_line = screen.lines().find(|line| line.contains(expected_code));
        assert!(error_line.is_some_and(|line| line.contains(expected_branch)), "{screen}");
    }
    assert_eq!(env.run_git("rev-parse main"), original_commit);
    assert_eq!(env.run_git("rev-parse moved"), original_commit);
}

#[test]
fn workspace_merge_with_conflict_offers_to_abort() {
    for (answer, expected_git_status) in [("", ""), ("n", "UU README")] {
        let env = TestEnvironment::new();
        env.commit_file(&env.create_workspace("a", ""), "README", "theirs");
        env.commit_file(&env.repo, "README", "ours");
        let terminal = TestTerminal::open_with_size(&env, 160, 30);
        terminal.enter_line("inspan workspace merge a; echo status $?");
        terminal.wait_for_text("[y/N]");
        terminal.enter_line("y");
        assert!(terminal.wait_for_text("Abort the merge?").contains("\n  README"));
        terminal.enter_line(answer);
        terminal.wait_for_text("status 3");
        assert_eq!(env.run_git("status --short"), expected_git_status);
        assert!(terminal.capture_screen().contains("resolve the conflicts in ~/shop"));
        env.run_successfully("workspace conflicts");
        let is_aborted = answer != "n";
        let status_output = env.run_successfully("status").stdout;
        assert_eq!(status_output.contains("merging"), !is_aborted, "{status_output}");
        assert_eq!(status_output.contains("sync"), is_aborted, "{status_output}");
    }
}

#[test]
fn agent_send_with_client_in_copy_mode_is_refused() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let terminal = TestTerminal::open_with_size(&env, 120, 30);
    terminal.enter_line("inspan agent attach a");
    terminal.wait_for_session("shop-a-");
    env.run_tmux(&format!("copy-mode -t {}", env.get_pane_id("a")));
    // The code covers several causes, which only the message distinguishes.
    env.run_failing("agent send a hello", 3, "AGENT_INPUT_BLOCKED").assert_stderr_contains("is being scrolled");
    assert_eq!(env.run_tmux("list-panes -a -F '#{pane_in_mode}'"), "1");
}

#[test]
fn workspace_list_on_terminal_fits_width_and_obeys_no_color() {
    let env = TestEnvironment::new();
    write_file(env.create_workspace("a-workspace-with-a-long-name", "").join("new"), "");
    for (columns, variable_assignment) in [(100, ""), (60, ""), (60, "NO_COLOR=1")] {
        let terminal = TestTerminal::open_with_size(&env, columns, 20);
        terminal.enter_line(&format!("PS1=; clear; {variable_assignment} inspan workspace list; echo status $?"));
        terminal.wait_for_text("status 0");
        let screen = terminal.run_tmux("capture-pane -p -e");
        assert_eq!(screen.lines().count(), 4, "{screen}");
        assert_eq!(screen.contains('\x1b'), variable_assignment.is_empty(), "{screen}");
        assert!(screen.contains("1 file") && screen.contains('…'), "{screen}");
    }
}
