//! Implements the assistants' hook protocols: attaches inspan's hook to a launch, and parses the payloads it receives.

use std::ffi::{OsStr, OsString};
use std::io::Read;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::agent::adapter::command_line::{CommandLine, write_support_file};
use crate::agent::profile::integration::HookProtocol;
use crate::agent::session::run::{HookEvent, HookReport};
use crate::agent::session::turn::TurnOutcome;
use crate::common::error::{Context, Result};
use crate::common::text::quote_shell_path;
use crate::context::app::AppContext;
use crate::process::get_current_executable;

/// The maximum size of a payload, which can contain the complete output of a tool.
const MAX_PAYLOAD_BYTES: u64 = 64 << 20;
const OPENCODE_CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const LISTENER_TIMEOUT_SECONDS: u32 = 7 * 24 * 3600;
const HOOK_TIMEOUT_SECONDS: u32 = 10;
/// The events that both Claude Code and Codex report.
const COMMON_HOOK_EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "Stop"];

impl HookProtocol {
    /// Adds inspan's hook to `command_line`. No settings file is modified, and the user's own hooks still run.
    pub fn attach_hooks(self, app: &AppContext, command_line: &mut CommandLine) -> Result<()> {
        let executable = get_current_executable()?;
        let hook_command = format!("{} internal hook", quote_shell_path(&executable));
        match self {
            Self::Claude => command_line.add_args(build_claude_arguments(&hook_command)),
            Self::Codex => command_line.add_args(build_codex_arguments(&hook_command)),
            Self::Opencode => {
                let plugin_path = write_support_file(app, "opencode-plugin.js", include_str!("opencode-plugin.js"))?;
                let user_config = command_line
                    .env
                    .remove(OsStr::new(OPENCODE_CONFIG_VARIABLE))
                    .or_else(|| std::env::var_os(OPENCODE_CONFIG_VARIABLE))
                    .unwrap_or_default();
                let config = add_plugin_to_config(&user_config.to_string_lossy(), &plugin_path.to_string_lossy())
                    .with_context(|| format!("${OPENCODE_CONFIG_VARIABLE} is not valid"))?;
                command_line.set_env(OPENCODE_CONFIG_VARIABLE, config);
                command_line.set_env("INSPAN_HOOK_PROGRAM", executable);
            }
        }
        Ok(())
    }

    /// Returns whether the assistant reports `/new` as a startup, as Codex and OpenCode do.
    ///
    /// With Claude Code, a second startup always comes from a child process.
    pub fn is_reset_reported_as_startup(self) -> bool {
        self != Self::Claude
    }
}

/// Returns the JSON `user_config` with `plugin_path` in its `plugin` array exactly once.
fn add_plugin_to_config(user_config: &str, plugin_path: &str) -> Result<String> {
    let mut config: Map<String, Value> =
        if user_config.trim().is_empty() { Map::new() } else { serde_json::from_str(user_config)? };
    let plugins = config.entry("plugin").or_insert(json!([])).as_array_mut().context("`plugin` is not an array")?;
    plugins.retain(|plugin| plugin != plugin_path);
    plugins.push(plugin_path.into());
    Ok(serde_json::to_string(&config)?)
}

/// Builds the `--settings` argument that makes Claude Code run `command` for each event.
fn build_claude_arguments(command: &str) -> Vec<OsString> {
    let handler = json!({"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS});
    // A background hook that exits with status 2 starts a turn without any keystroke.
    let listener = json!({
        "type": "command",
        "command": format!("exec {command} --listen"),
        "asyncRewake": true,
        "timeout": LISTENER_TIMEOUT_SECONDS,
    });
    let mut hooks = Map::new();
    for event in COMMON_HOOK_EVENTS.into_iter().chain(["StopFailure"]) {
        let handlers = match event {
            "SessionStart" | "Stop" | "StopFailure" => json!([handler, listener]),
            _ => json!([handler]),
        };
        hooks.insert(event.into(), json!([{"hooks": handlers}]));
    }
    vec!["--settings".into(), json!({"hooks": hooks}).to_string().into()]
}

/// Builds the `-c` arguments that make Codex run `command` for each event.
///
/// Codex asks the user to review a hook unless it has that hook's hash. The input of the hash is undocumented. If it
/// changes, the agent is reported as waiting at a hook review, and the tests that run the real Codex fail.
fn build_codex_arguments(command: &str) -> Vec<OsString> {
    let mut settings = Vec::new();
    let mut hashes = Vec::new();
    for event in COMMON_HOOK_EVENTS.into_iter().chain(["Interrupt"]) {
        let timeout = if event == "Interrupt" { 1 } else { HOOK_TIMEOUT_SECONDS };
        let handler = toml::toml! { type = "command" command = command timeout = timeout };
        settings.push(format!("hooks.{event}=[{{hooks=[{}]}}]", toml::Value::Table(handler)));
        let event_name = convert_to_snake_case(event);
        let hash_input = json!({
            "event_name": event_name,
            "hooks": [{"async": false, "command": command, "timeout": timeout, "type": "command"}],
        });
        let hash = hex::encode(Sha256::digest(hash_input.to_string()));
        hashes.push(format!(r#""/<session-flags>/config.toml:{event_name}:0:0"={{trusted_hash="sha256:{hash}"}}"#));
    }
    settings.push(format!("hooks.state={{{}}}", hashes.join(",")));
    settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()]).collect()
}

fn convert_to_snake_case(pascal_case: &str) -> String {
    let mut snake_case = String::new();
    for character in pascal_case.chars() {
        if character.is_ascii_uppercase() && !snake_case.is_empty() {
            snake_case.push('_');
        }
        snake_case.push(character.to_ascii_lowercase());
    }
    snake_case
}

/// The fields that inspan uses from the JSON object on a hook's stdin.
#[derive(Deserialize)]
struct HookPayload {
    hook_event_name: String,
    session_id: Option<String>,
    transcript_path: Option<String>,
    source: Option<String>,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
    /// Set only if the event comes from a subagent.
    agent_id: Option<String>,
}

/// Reads and parses a payload. Returns `None` for an unknown event, and for an event from a subagent.
pub fn parse_hook_payload(reader: impl Read) -> Result<Option<HookReport>> {
    let mut bytes = Vec::new();
    reader.take(MAX_PAYLOAD_BYTES).read_to_end(&mut bytes)?;
    let payload: HookPayload = serde_json::from_slice(&bytes)?;
    if payload.agent_id.is_some() {
        return Ok(None);
    }
    let build_turn_end = |outcome| HookEvent::TurnEnded { outcome, reply: payload.last_assistant_message };
    let event = match payload.hook_event_name.as_str() {
        "SessionStart" => HookEvent::ConversationStarted {
            is_startup: payload.source.as_deref().is_none_or(|source| source == "startup"),
        },
        "UserPromptSubmit" => HookEvent::PromptSubmitted(payload.prompt.unwrap_or_default()),
        "PreToolUse" => HookEvent::ToolStarted,
        "PermissionRequest" => HookEvent::PermissionRequested,
        "PostToolUse" => HookEvent::ToolEnded,
        "Stop" => build_turn_end(TurnOutcome::Finished),
        "StopFailure" => build_turn_end(TurnOutcome::Error),
        "Interrupt" => build_turn_end(TurnOutcome::Interrupted),
        _ => return Ok(None),
    };
    let has_history = matches!(event, HookEvent::PromptSubmitted(_))
        || matches!(payload.source.as_deref(), Some("resume" | "compact"));
    Ok(Some(HookReport {
        event,
        has_history,
        conversation: payload.session_id,
        transcript_path: payload.transcript_path,
    }))
}

#[cfg(test)]
mod stored_format_tests {
    use super::HookPayload;
    use crate::db::format_assertions::assert_json_keys_are_read;

    #[test]
    fn hook_payload_every_key_is_read() {
        assert_json_keys_are_read::<HookPayload>(
            r#"{
                "hook_event_name": "Stop",
                "session_id": "session-1",
                "transcript_path": "/transcripts/1.jsonl",
                "source": "resume",
                "prompt": "Run the tests",
                "last_assistant_message": "Done",
                "agent_id": "agent-1"
            }"#,
        );
    }
}
