//! The daily log file.

use crate::support::*;

#[test]
fn logging_on_new_day_deletes_files_past_retention() {
    let env = TestEnvironment::new();
    let directory = env.get_state_directory().join("logs");
    write_file(directory.join("inspan-2001-01-01.log"), "");
    write_file(directory.join("inspan-recent.log"), "");
    env.run_shell(&directory, "touch -d '20 days ago' inspan-2001-01-01.log; touch -d '10 days ago' inspan-recent.log");
    env.create_workspace("a", "");
    assert!(!directory.join("inspan-2001-01-01.log").exists());
    assert!(directory.join("inspan-recent.log").exists());
}

#[test]
fn logging_at_default_level_records_events_only() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    let log = read_logs(&env);
    assert!(log.contains("agent.started a hooked") && !log.contains("DEBUG"), "{log}");
}

#[test]
fn logging_of_prompts_requires_trace_input() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    env.append_config("[log]\nlevel = \"trace\"");
    env.run_successfully("agent send a private --wait");
    let log = read_logs(&env);
    assert!(log.contains("tmux load-buffer: exit status: 0 in ") && !log.contains("private"), "{log}");
    env.append_config("trace-input = true");
    env.run_successfully("agent send a 'traced\nline'");
    let log = read_logs(&env);
    assert!(log.contains(r#"SENT paste "traced\nline""#) && log.contains("SENT key Enter"), "{log}");
}
