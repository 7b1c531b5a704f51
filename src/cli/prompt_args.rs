//! The options that give an agent a prompt or start one, which several commands share.

use std::path::{Path, PathBuf};

use crate::agent::profile::prompt::MAX_PROMPT_BYTES;
use crate::agent::profile::system_prompt::MAX_ROLE_BYTES;
use crate::cli::text_argument::read_text_argument;
use crate::common::error::Result;
use crate::common::text::read_text_file;
use crate::service::agent::send::PromptInput;
use crate::service::agent::start::LaunchOptions;
use crate::ui;

/// Reads a prompt from `text` or `file`. Stdin is read only if one of them is `-`, after `validate_target` succeeds.
pub fn read_prompt<T>(
    text: Option<&str>,
    file: Option<&Path>,
    is_raw: bool,
    validate_target: impl FnOnce() -> Result<T>,
) -> Result<Option<PromptInput>> {
    let Some(text) = read_text_argument(text, file, MAX_PROMPT_BYTES, validate_target)? else { return Ok(None) };
    let input = PromptInput { text, is_raw };
    if !is_raw && input.to_prompt().is_ok_and(|prompt| prompt.has_command_prefix()) {
        ui::print_hint("the prompt is sent as plain text; add `--raw` for the agent to run it as a command");
    }
    Ok(Some(input))
}

#[derive(clap::Args)]
pub struct StartArgs {
    /// The assistant to start: any of `inspan agent assistants` [default: claude]
    #[arg(short, long, value_name = "ASSISTANT")]
    agent: Option<String>,
    /// The agent's first prompt; `-` reads stdin
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Read the first prompt from a file
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// Standing instructions for the agent, given again at each resume
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    role: Option<String>,
    /// Read the role from a file
    #[arg(long, value_name = "FILE", conflicts_with = "role")]
    role_file: Option<PathBuf>,
    /// Let the agent run a prompt that starts with `/` or `!` as a command
    #[arg(long)]
    raw: bool,
    /// Return as soon as the agent is launched, without watching how its start goes
    #[arg(long)]
    pub no_wait: bool,
    /// Arguments for the assistant's program
    #[arg(last = true, value_name = "AGENT_ARGS")]
    agent_args: Vec<String>,
}

impl StartArgs {
    /// Returns whether a first prompt was given.
    pub fn has_prompt(&self) -> bool {
        self.prompt.is_some() || self.prompt_file.is_some()
    }

    /// Returns whether any option was given that implies starting an agent.
    pub fn requires_agent(&self) -> bool {
        self.agent.is_some()
            || self.role.is_some()
            || self.role_file.is_some()
            || self.has_prompt()
            || !self.agent_args.is_empty()
    }

    /// Returns whether `--agent` names more than one assistant.
    pub fn has_multiple_assistants(&self) -> bool {
        self.agent.as_ref().is_some_and(|names| names.contains(','))
    }

    /// Reads the prompt and the role. Call it only once, because it can consume stdin.
    ///
    /// Before stdin is read, `validate_target` receives the options without the prompt.
    pub fn read_launch_options<T>(
        &self,
        validate_target: impl FnOnce(&LaunchOptions) -> Result<T>,
    ) -> Result<LaunchOptions> {
        let role = match &self.role_file {
            Some(path) => Some(read_text_file(path, MAX_ROLE_BYTES)?),
            None => self.role.clone(),
        };
        let options =
            LaunchOptions { assistants: self.agent.clone(), prompt: None, role, args: self.agent_args.clone() };
        let prompt =
            read_prompt(self.prompt.as_deref(), self.prompt_file.as_deref(), self.raw, || validate_target(&options))?;
        Ok(LaunchOptions { prompt, ..options })
    }
}
