//! The watchdog with 100 agents.

use crate::support::*;

const AGENT_COUNT: usize = 100;

#[test]
fn watchdog_with_100_agents_makes_one_call_per_tick_and_drops_missed_ticks() {
    let env = TestEnvironment::new();
    env.append_config("[log]\nlevel = \"debug\"");
    env.append_config("[assistants.light]\ncommand = [\"sh\", \"-c\", \"stty raw; printf '> '; exec sleep 900\"]");
    for _ in 0..AGENT_COUNT {
        env.run_successfully("agent start main --agent light --no-wait");
    }
    wait_until("all badges", || {
        env.run_tmux("list-panes -a -F '#{@inspan_state}'").matches("idle").count() == AGENT_COUNT
    });
    let pid = env.wait_for_watchdog_pid();
    let list_call_times = || -> Vec<jiff::Timestamp> {
        let script = format!("cat logs/*.log | grep '.{pid}. .*: exit status' | cut -d' ' -f1");
        env.run_shell(&env.get_state_directory(), &script).lines().map(|time| time.parse().unwrap()).collect()
    };

    env.send_signal("STOP", pid);
    let earlier_call_count = list_call_times().len();
    env.run_inspan("agent wait main --until exited --timeout 4s").assert_exit_code(4);
    env.send_signal("CONT", pid);

    let call_times = wait_for("six calls", || {
        Some(list_call_times().split_off(earlier_call_count)).filter(|call_times| call_times.len() >= 6)
    });
    // The first call may be one that was in progress at the signal, and end just before the first tick.
    assert!(call_times[5].duration_since(call_times[1]).as_secs_f64() >= 3.9, "{call_times:?}");
}
