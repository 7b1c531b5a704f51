//! Completion and `inspan cd` in each supported shell.

use crate::support::*;

/// The command line that starts each shell with the startup file that `write_startup_files` creates.
const SHELL_COMMANDS: [&str; 3] = ["bash --rcfile ~/rc", "zsh", "fish"];

/// Makes each shell evaluate `inspan shell-init`. For bash and zsh, `$SHELL` names the other one.
fn write_startup_files(env: &TestEnvironment) {
    write_file(env.home.join("rc"), "eval \"$(SHELL=/bin/zsh inspan shell-init)\"");
    write_file(
        env.home.join(".zshrc"),
        "autoload compinit; compinit -u; eval \"$(SHELL=/bin/bash inspan shell-init)\"",
    );
    write_file(
        env.home.join(".config/fish/config.fish"),
        "set fish_autosuggestion_enabled 0; inspan shell-init fish | source",
    );
    // Without this directory, fish parses every man page at start-up.
    std::fs::create_dir_all(env.home.join(".local/share/fish/generated_completions")).unwrap();
}

fn start_shell<'a>(env: &'a TestEnvironment, shell_command: &str) -> TestTerminal<'a> {
    let terminal = TestTerminal::open_with_size(env, 160, 30);
    terminal.enter_line(shell_command);
    terminal.enter_line("echo up $SHLVL | tr a-z A-Z");
    terminal.wait_for_text("UP");
    terminal
}

#[test]
fn shell_init_in_each_shell_completes_existing_names() {
    let env = TestEnvironment::new();
    env.create_workspace("login-form", "");
    env.run_successfully("agent start main --agent hooked --name reviewer");
    env.run_git("branch topic/elsewhere");
    for (name, verb) in [("later", "shelve"), ("trashed", "remove")] {
        env.create_workspace(name, "");
        env.run_successfully(&format!("workspace {verb} {name} --yes"));
    }
    let card_id = env.run_successfully("board add 'Fix it' --owner human").stdout.trim().to_owned();
    write_startup_files(&env);
    let cases = [
        ("workspace diff", "log", "login-form"),
        ("ws restore", "l", "later"),
        ("ws undo", "t", "trashed"),
        ("config set", "workspace.ro", "workspace.root"),
        ("agent send", "rev", "reviewer"),
        ("workspace new x --base", "top", "topic/elsewhere"),
        ("agent start --agent", "hoo", "hooked"),
        ("board show", &card_id[..2], &card_id),
    ];
    for shell_command in SHELL_COMMANDS {
        let terminal = start_shell(&env, shell_command);
        for (arguments, prefix, expected_word) in cases {
            terminal.press_keys(&format!("C-u 'inspan {arguments} {prefix}' Tab"));
            terminal.wait_for_text(&format!("{arguments} {expected_word}"));
        }
    }
}

#[test]
fn cd_in_each_shell_changes_directory_or_prints_help() {
    let env = TestEnvironment::new();
    let directory = env.create_workspace("login-form", "");
    write_startup_files(&env);
    for shell_command in SHELL_COMMANDS {
        let terminal = start_shell(&env, shell_command);
        terminal.enter_line("inspan cd login-form; pwd");
        terminal.wait_for_text(&format!("\n{}", directory.display()));
        terminal.enter_line("cd /; inspan --project shop cd main; pwd");
        terminal.wait_for_text(&format!("\n{}\n", env.repo.display()));
        terminal.enter_line("inspan cd --help | head -n 1");
        terminal.wait_for_text("Go to a workspace's directory");
    }
}

#[test]
fn cd_without_shell_function_fails() {
    TestEnvironment::new().run_failing("cd main", 1, "SHELL_INTEGRATION_MISSING");
}
