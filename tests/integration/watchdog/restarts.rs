//! The automatic restart of crashed agents.

use super::helpers::*;
use crate::support::*;

#[test]
fn watchdog_after_crash_resumes_agent_with_same_session_and_environment() {
    let mut env = create_alerting_environment("restart-delay-seconds = 1");
    // This agent starts the watchdog, so that the watchdog's environment has no `API_KEY`.
    env.create_idle_agent("first", "hooked", "");
    env.variables.insert("API_KEY".into(), "only this agent's".into());
    env.create_idle_agent("a", "hooked", "");
    env.run_successfully("agent send a 'SLEEP: 600'");
    wait_for_journal_text(&env, "it is working", 1);
    let first_launch = env.wait_for_mock_launch("a");
    env.send_signal("KILL", &first_launch["pid"]);
    wait_until("the continuation prompt", || {
        env.get_received_prompts("a").last().is_some_and(|prompt| prompt.contains("was restarted"))
    });
    let second_launch = env.wait_for_mock_launch("a");
    assert_eq!(second_launch["session"], first_launch["session"]);
    assert_eq!(second_launch["env"]["API_KEY"], first_launch["env"]["API_KEY"]);
    wait_until("the crash notification", || read_notifications(&env).starts_with("a crashed (killed"));
}

#[test]
fn watchdog_resumes_only_crashed_agent_up_to_restart_limit() {
    let env = create_alerting_environment("restart-delay-seconds = 1\nmax-restarts = 2");
    env.append_config("[assistants.broken]\ncommand = [\"sh\", \"-c\", \"echo run >> ~/runs; exit 1\"]");
    env.create_idle_agent("closed", "hooked", "");
    env.run_tmux(&format!("new-session -d sleep 600 \\; kill-pane -t {}", env.get_pane_id("closed")));
    // A second watchdog must exit without restarting the agent too.
    let second_watchdog = env.spawn_inspan("watchdog run");
    env.run_inspan("workspace new a --agent broken");
    second_watchdog.wait_for_exit().assert_exit_code(0);
    wait_until("the restart limit alert", || read_notifications(&env).contains("keeps crashing"));
    let pid = env.run_json("watchdog status")["pid"].take();
    wait_until("the watchdog to exit", || !is_process_running(&pid));
    assert_eq!(read_file(env.home.join("runs")), "run\n".repeat(3));
    assert_eq!(
        read_notifications(&env),
        "a crashed (exit status 1)\na keeps crashing, and is not resumed again after 2 restarts\n"
    );
    assert_eq!(env.get_agent_row("closed")["state"], "exited");
}
