//! The precedence of the repository, project and workspace layers, and the variables that each process receives.

use crate::support::*;

const SECRET: &str = "hunter2";

/// Creates workspace `a`. The repository sets `A`, `B` and `C`, the project `B` and `C`, and the workspace `C`.
///
/// The project also sets `PATH`, and `KEY` to [`SECRET`].
fn create_environment_with_layers() -> TestEnvironment {
    let mut env = TestEnvironment::new();
    commit_trusted_config(
        &env,
        "[scripts]\ncheck = 'echo $A $B $C $INSPAN_WORKSPACE_NAME'\n\
         [env]\nA = 'r'\nB = 'r'\nC = 'r'\nINSPAN_WORKSPACE_NAME = 'r'",
    );
    env.append_config("[log]\nlevel = 'trace'");
    env.variables.insert("KEY".into(), SECRET.into());
    env.run_successfully("env set B=p C=p KEY PATH=/usr/bin:/bin");
    env.variables.remove("KEY");
    env.create_workspace("a", "");
    env.run_successfully("env set C=w -w a");
    env
}

#[test]
fn workspace_run_with_every_layer_applies_precedence() {
    let env = create_environment_with_layers();
    env.run_successfully("script set check false -w a").assert_stderr_contains("warning: .inspan/config.toml");
    env.run_successfully("script set run true");

    env.run_successfully("workspace run a --check").assert_stderr_contains("r p w a");
    assert_eq!(list_field_values(&env, "script list -w a", "layer"), ["project", "repository"]);
}

#[test]
fn agent_start_with_every_layer_receives_only_user_variables() {
    let env = create_environment_with_layers();
    env.run_successfully("agent start a --agent plain");

    let variables = &env.wait_for_mock_launch("a")["env"];
    for (name, expected) in [("B", "p"), ("C", "w"), ("KEY", SECRET), ("PATH", &env.variables["PATH"])] {
        assert_eq!(variables[name], expected, "{name}");
    }
    assert!(variables.get("A").is_none());
    assert!(variables.get("AMUX_PORT").is_none());
    assert!(variables.get("INSPAN_PORT").is_some());
}

#[test]
fn env_set_with_secret_exposes_value_in_no_report() {
    let env = create_environment_with_layers();
    env.run_successfully("script set run 'sleep 600'");
    env.run_successfully("workspace run a --check");
    env.run_successfully("workspace run a");
    env.run_successfully("agent start a --agent plain");
    assert_eq!(env.wait_for_mock_launch("a")["env"]["KEY"], SECRET);

    let session = env.run_successfully("workspace open a").stdout;
    let commands = [
        "inspan workspace show a --json",
        "inspan workspace show a",
        "inspan env list --json",
        "inspan config show",
        "ps -eo args",
        "tmux showenv -g",
        &format!("tmux showenv -t {}", session.trim()),
        "cat ~/.local/state/inspan/logs/*",
    ];
    let output = env.run_shell(&env.repo, &commands.join("; "));
    assert!(output.contains("KEY (project)"));
    assert!(!output.contains(SECRET));
}

#[test]
fn env_set_with_reserved_name_fails() {
    let env = TestEnvironment::new();
    env.run_failing("env set AMUX_PORT=1", 2, "RESERVED_VARIABLE_NAME");
}

#[test]
fn env_unset_with_one_unset_name_deletes_nothing() {
    let env = TestEnvironment::new();
    env.run_successfully("env set A=1");
    env.run_failing("env unset A B", 1, "VARIABLE_NOT_SET");
    assert_eq!(list_field_values(&env, "env list", "name"), ["A"]);
}

#[test]
fn script_set_with_quoted_command_prints_no_warning() {
    let env = TestEnvironment::new();
    assert!(!env.run_successfully("script set setup 'echo hello' true").stderr.contains("warning"));
}

#[test]
fn workspace_new_with_amux_config_runs_setup_with_amux_variables() {
    let env = TestEnvironment::new();
    let setup = r#"["cp $ROOT_WORKSPACE_PATH/README ~/copy",
        "echo $AMUX_WORKSPACE_NAME $AMUX_WORKSPACE_BRANCH $X $AMUX_PORT_RANGE > ~/setup"]"#;
    let config = format!(
        "\u{feff}{{\r\n\"setup-workspace\": {setup},\r\n\r\n\"archiv\": \"x\", \"env\": {{\"X\": \"y\"}}}}\r\n"
    );
    env.commit_file(&env.repo, ".amux/workspaces.json", &config);
    env.run_successfully("trust allow --yes").assert_stderr_contains("did you mean `archive`?");
    env.run_successfully("workspace new a --wait-setup");

    let ports = env.run_json("ports show a");
    assert_eq!(wait_for_line(&env, "setup"), format!("a a y {}-{}", ports["start"], ports["end"]));
    assert_eq!(wait_for_line(&env, "copy"), "hello");
}

#[test]
fn list_commands_with_positional_or_option_select_same_workspace() {
    let env = TestEnvironment::new();
    env.run_successfully("script set setup 'echo hello' true");
    env.create_workspace("a", "--wait-setup");
    env.run_successfully("env set ONLY_HERE=1 --workspace a");
    env.run_successfully("script set run serve --workspace a");
    for selector in ["a", "--workspace a"] {
        env.run_successfully(&format!("env list {selector}")).assert_stdout_contains("ONLY_HERE");
        env.run_successfully(&format!("script list {selector}")).assert_stdout_contains("serve");
        env.run_successfully(&format!("ports show {selector}"));
        env.run_successfully(&format!("workspace logs {selector} setup")).assert_stdout_contains("hello");
    }
}
