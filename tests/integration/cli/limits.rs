//! Input that exceeds a documented limit is rejected in bounded memory, and changes nothing.

use serde_json::json;

use crate::support::*;

/// Runs `script` with its data segment limited to `max_mebibytes`.
fn run_with_memory_limit(env: &TestEnvironment, max_mebibytes: u32, script: &str) -> CommandResult {
    let script = format!("ulimit -d {}; {script}", max_mebibytes * 1024);
    env.spawn_command(env.build_command("sh").args(["-ec", &script])).wait_for_exit()
}

#[test]
fn commands_with_infinite_stdin_fail_at_size_limit() {
    let env = TestEnvironment::new();
    env.create_idle_agent("a", "hooked", "");
    for (line, size_limit, max_mebibytes) in [
        ("agent send a -", "1 MiB", 32),
        ("workspace new b --agent hooked --prompt-file /dev/stdin", "1 MiB", 32),
        ("mail send a -", "256 KiB", 32),
        ("board add Title --desc -", "256 KiB", 32),
        ("agent explain --assistant claude --screen /dev/stdin", "4 MiB", 32),
        ("board import -", "256 MiB", 600),
    ] {
        run_with_memory_limit(&env, max_mebibytes, &format!("yes | inspan --json {line}"))
            .assert_exit_code(1)
            .assert_error_code("INPUT_TOO_LARGE")
            .assert_stderr_contains(&format!("limit of {size_limit}"));
    }
    assert_eq!(env.get_received_bytes("a"), "");
    assert_eq!(env.list_branches(), ["a", "main"]);
    assert_eq!(env.run_json("board list"), json!([]));
    assert_eq!(env.run_json("mail log"), json!([]));
}

#[test]
fn commands_with_oversized_file_fail_without_reading_it() {
    let env = TestEnvironment::new();
    for (path, line, size_limit) in [
        ("plan.md", "board import plan.md", "256 MiB"),
        (".inspan/config.toml", "trust show", "1 MiB"),
        ("~/.config/inspan/config.toml", "workspace list", "1 MiB"),
    ] {
        env.run_shell(&env.repo, &format!("mkdir -p .inspan; truncate -s 100G {path}"));
        run_with_memory_limit(&env, 32, &format!("inspan --json {line}"))
            .assert_exit_code(1)
            .assert_error_code("INPUT_TOO_LARGE")
            .assert_stderr_contains(&format!("limit of {size_limit}"));
    }
}

#[test]
fn commands_with_deeply_nested_input_fail_without_crashing() {
    let env = TestEnvironment::new();
    let open_brackets = "[".repeat(200_000);
    write_file(env.repo.join("cards"), format!("{{\"title\":\"x\",\"tags\":{open_brackets}"));
    write_file(env.repo.join(".inspan/config.toml"), format!("copy = {open_brackets}"));
    for line in ["board import cards", "trust show"] {
        let result = run_with_memory_limit(&env, 64, &format!("inspan {line}")).assert_exit_code(1);
        let output = result.stdout + &result.stderr;
        assert!(output.starts_with("error: ") && output.len() < 2000, "{line}: {output:.500}");
    }
}
