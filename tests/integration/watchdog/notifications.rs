//! The notifications and the `on-done` script that follow a change in an agent.

use std::fs;

use super::helpers::*;
use crate::support::*;

#[test]
fn watchdog_restarted_after_kill_notifies_each_change_once() {
    let env = create_notifying_environment();
    env.create_idle_agent("a", "hooked", "");
    env.wait_for_badge("a", "idle");
    env.run_successfully("agent send a DIALOG:");
    wait_for_notifications(&env, "waiting a\n");

    env.send_signal("KILL", env.wait_for_watchdog_pid());
    env.run_tmux(&format!("set -pu -t {} @inspan_state", env.get_pane_id("a")));
    env.run_successfully("watchdog start");
    env.wait_for_badge("a", "waiting");

    env.run_tmux(&format!("send-keys -t {} Enter", env.get_pane_id("a")));
    wait_until("the `done` notification", || read_notifications(&env).ends_with("done a\n"));
    env.run_successfully("agent send a 'SLEEP: 600'");
    env.run_successfully("agent interrupt a");
    env.run_inspan("agent send a FAIL: --wait");
    wait_until("the `error` notification", || read_notifications(&env).ends_with("error a\n"));
    assert_eq!(read_notifications(&env), "waiting a\ndone a\nerror a\n");
}

#[test]
fn watchdog_with_hookless_agent_notifies_done_only_after_prompt() {
    let env = create_notifying_environment();
    env.create_idle_agent("a", "plain", "");
    env.wait_for_badge("a", "idle");
    env.run_successfully("agent send a hello");
    env.wait_for_badge("a", "done");
    wait_for_notifications(&env, "done a\n");
}

#[test]
fn watchdog_with_bell_and_desktop_channels_notifies_only_enabled_topics() {
    let mut env = TestEnvironment::new();
    write_script(env.home.join("bin/notify-send"), "echo \"$@\" >> ~/notifications");
    let search_path = format!("{}/bin:{}", env.home.display(), env.variables["PATH"]);
    env.variables.insert("PATH".into(), search_path);
    env.append_config("[notify]\nvia = [\"bell\", \"desktop\"]\non = [\"waiting\"]");
    env.create_idle_agent("a", "hooked", "");
    let terminal = TestTerminal::open_with_size(&env, 80, 20);
    terminal.enter_line("inspan workspace open main");
    terminal.wait_for_session("shop-main-");
    let read_bell_flag = || terminal.run_tmux("display -p '#{window_bell_flag}'");

    env.run_successfully("agent send a hello --wait");
    env.wait_for_badge("a", "done");
    assert_eq!(read_bell_flag(), "0");

    env.run_successfully("agent send a DIALOG:");
    wait_until("the bell", || read_bell_flag() == "1");
    wait_for_notifications(&env, "--app-name=inspan -- inspan a is waiting (permission)\n");
}

#[test]
fn watchdog_runs_on_done_script_only_for_turn_that_finishes_while_it_runs() {
    let env = TestEnvironment::new();
    env.run_successfully("script set on-done 'echo $INSPAN_DONE_AGENT $INSPAN_SESSION >> ~/done'");
    env.run_successfully("watchdog stop");
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'before the watchdog' --wait");
    env.run_successfully("watchdog start");
    env.wait_for_badge("a", "done");
    env.run_inspan("agent send a FAIL: --wait");
    env.wait_for_badge("a", "alert");
    env.run_successfully("agent send a hello --wait");
    let expected_output = format!("a {}", env.run_successfully("workspace open a").stdout);
    let output_path = env.home.join("done");
    wait_until("the script's output", || fs::read_to_string(&output_path).is_ok_and(|text| text.ends_with('\n')));
    assert_eq!(read_file(output_path), expected_output);
}
