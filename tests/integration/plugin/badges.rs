//! The badges and the summary in the status line.

use super::helpers::*;

#[test]
fn badges_with_agent_state_changes_update_status_line() {
    let env = create_plugin_environment(
        "set -g @inspan_badge_done '<done>'\nset -g status-left '#{T:@inspan_workspace_badge}|'",
    );
    env.create_workspace("a", "");
    let terminal = attach_terminal(&env, "a");
    env.run_successfully("agent start a --agent hooked --name one --prompt 'UNTIL: go'");
    wait_for_status_line(&terminal, |line| {
        line.starts_with("(..)|") && line.contains("one(..)") && line.contains("1 working")
    });
    env.run_successfully("agent start a --agent hooked --name two --prompt DIALOG:");
    terminal.wait_for_text("inspan: two is waiting (permission)");
    env.resume_mock("go");
    wait_for_status_line(&terminal, |line| {
        line.starts_with("(!)|")
            && line.contains("one<done>")
            && line.contains("two(!)")
            && line.contains("1 waiting 1 done")
    });

    // Viewing an agent changes its badge from `done` to `idle`.
    press_plugin_key(&terminal, "n");
    terminal.wait_for_text("Do you want to proceed?");
    press_plugin_key(&terminal, "n");
    terminal.wait_for_text("reply 1");
    wait_for_status_line(&terminal, |line| line.contains("1 waiting 1 idle") && !line.contains("<done>"));
    assert!(!env.run_tmux(SHOW_ALL_SETTINGS).contains("#("), "a redraw would start a process");
}

#[test]
fn badges_with_killed_watchdog_show_as_stale() {
    let env = create_plugin_environment("");
    env.create_workspace("a", "--agent hooked --prompt 'SLEEP: 600'");
    let terminal = attach_terminal(&env, "a");
    wait_for_status_line(&terminal, |line| line.contains("a(..)") && line.contains("1 working"));
    env.send_signal("KILL", env.wait_for_watchdog_pid());
    wait_for_status_line(&terminal, |line| {
        line.contains("a(?)") && line.contains("watchdog down") && !line.contains("working")
    });
    env.run_successfully("status");
    wait_for_status_line(&terminal, |line| line.contains("a(..)"));
}
