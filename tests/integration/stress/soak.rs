//! Loads many mock agents with mail, cards, prompts, crashes and watchdog kills. `tests/run soak` runs it.

use std::time::{Duration, Instant};

use crate::support::*;

/// The start of the prompt that wakes an agent for new mail.
const WAKE_UP_PREFIX: &str = "[inspan] You have mail.";

#[derive(Debug, Default, PartialEq)]
struct DeliveryErrors {
    lost_count: usize,
    duplicated_count: usize,
}

fn read_numeric_variable(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn read_anonymous_memory(pid: u64) -> String {
    let status = read_file(format!("/proc/{pid}/status"));
    status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap().trim().into()
}

/// Counts the texts of `sent` that are missing from `received`, and those that occur in it more than once.
fn count_delivery_errors(sent: &[String], received: &[String]) -> DeliveryErrors {
    let mut errors = DeliveryErrors::default();
    for text in sent {
        match received.iter().filter(|received_text| *received_text == text).count() {
            0 => errors.lost_count += 1,
            1 => {}
            _ => errors.duplicated_count += 1,
        }
    }
    errors
}

fn count_wake_ups(env: &TestEnvironment, agent: &str) -> usize {
    env.get_received_prompts(agent).iter().filter(|prompt| prompt.starts_with(WAKE_UP_PREFIX)).count()
}

/// Counts the agents whose listed state is incorrect, given that only `working_agent` is in a turn.
fn count_incorrect_states(env: &TestEnvironment, working_agent: &str) -> usize {
    let rows = env.run_json("agent list");
    let is_incorrect = |row: &&serde_json::Value| {
        let expected = if row["name"] == working_agent { "working" } else { "idle" };
        row["state"] != expected
    };
    rows.as_array().unwrap().iter().filter(is_incorrect).count()
}

fn kill_and_restart_watchdog(env: &TestEnvironment) {
    let pid = env.wait_for_watchdog_pid();
    env.send_signal("KILL", pid);
    wait_until("the watchdog to exit", || !is_process_running(pid));
    env.run_successfully("watchdog start");
}

fn kill_agent_and_wait_for_restart(env: &TestEnvironment, agent: &str) {
    let pid = env.wait_for_mock_launch(agent)["pid"].clone();
    env.send_signal("KILL", &pid);
    wait_until("the restart", || env.wait_for_mock_launch(agent)["pid"] != pid);
    env.wait_for_state(agent, "idle");
}

#[test]
#[ignore = "takes ten minutes"]
fn agents_under_sustained_load_have_no_delivery_or_state_errors() {
    let agent_count = read_numeric_variable("SOAK_AGENTS", 100);
    let duration = Duration::from_secs(read_numeric_variable("SOAK_SECONDS", 600) as u64);
    let env = TestEnvironment::new();
    env.append_config("[watchdog]\nrestart-delay-seconds = 1\nmax-restarts = 1000\nmax-wakes = 1000");
    let agents: Vec<String> = (0..agent_count).map(|index| format!("a{index}")).collect();
    for agent in &agents {
        env.create_idle_agent(agent, "hooked", "");
    }

    let mut sent_mail = Vec::new();
    let mut received_mail = Vec::new();
    let mut sent_prompts = Vec::new();
    let mut incorrect_state_count = 0;
    let mut duplicate_wake_up_count = 0;
    let mut crash_count = 0;
    let mut watchdog_kill_count = 0;
    let mut round = 0;
    let started_at = Instant::now();
    while started_at.elapsed() < duration {
        round += 1;
        let [mail_recipient, prompt_recipient, crashing_agent] =
            [7, 11, 13].map(|stride| &agents[(round + 1) * stride % agent_count]);

        let previous_wake_up_count = count_wake_ups(&env, mail_recipient);
        sent_mail.push(format!("mail {round}"));
        env.run_successfully(&format!("mail send {mail_recipient} 'mail {round}'"));
        env.run_successfully(&format!("board add 'card {round}'"));
        // The watchdog is not killed in the first half, so that a memory leak would be visible.
        if round % 5 == 0 && started_at.elapsed() > duration / 2 {
            kill_and_restart_watchdog(&env);
            watchdog_kill_count += 1;
        }
        wait_until("the wake-up", || count_wake_ups(&env, mail_recipient) > previous_wake_up_count);
        received_mail.extend(list_field_values(&env, &format!("--as {mail_recipient} mail inbox --archive"), "body"));
        env.run_successfully(&format!("agent wait {mail_recipient}"));
        duplicate_wake_up_count += count_wake_ups(&env, mail_recipient) - previous_wake_up_count - 1;

        sent_prompts.push(format!("UNTIL: turn-{round}"));
        env.run_successfully(&format!("agent send {prompt_recipient} 'UNTIL: turn-{round}'"));
        incorrect_state_count += count_incorrect_states(&env, prompt_recipient);
        env.resume_mock(&format!("turn-{round}"));
        env.run_successfully(&format!("agent wait {prompt_recipient}"));

        if round % 10 == 0 {
            kill_agent_and_wait_for_restart(&env, crashing_agent);
            crash_count += 1;
            let memory = read_anonymous_memory(env.wait_for_watchdog_pid());
            eprintln!("{:>4} s: watchdog memory {memory}", started_at.elapsed().as_secs());
        }
    }

    let received_prompts: Vec<String> = agents.iter().flat_map(|agent| env.get_received_prompts(agent)).collect();
    let mail_errors = count_delivery_errors(&sent_mail, &received_mail);
    let prompt_errors = count_delivery_errors(&sent_prompts, &received_prompts);
    let card_titles = list_field_values(&env, "board list", "title");
    eprintln!(
        "{agent_count} agents, {round} rounds, {crash_count} crashes, {watchdog_kill_count} watchdog kills\n\
         mail: {mail_errors:?}\nprompts: {prompt_errors:?}\n\
         {duplicate_wake_up_count} duplicate wake-ups, {incorrect_state_count} incorrect states"
    );
    assert_eq!(mail_errors, DeliveryErrors::default());
    assert_eq!(prompt_errors, DeliveryErrors::default());
    assert_eq!(duplicate_wake_up_count, 0);
    assert_eq!(incorrect_state_count, 0);
    assert_eq!(card_titles.iter().filter(|title| title.starts_with("card ")).count(), round);
}
