//! The popup actions that read their arguments from the user: a new workspace, a new agent and a commit.

use anyhow::ensure;

use crate::agent::lifecycle::launch::LaunchRequest;
use crate::agent::profile::Profile;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::plugin::line_editor::read_line;
use crate::plugin::menu::{MenuItem, pick_item};
use crate::plugin::origin::Origin;
use crate::plugin::output::show_message;
use crate::plugin::terminal::wait_for_key;
use crate::ui;

/// The user's answers about the agent to start. The default starts none.
#[derive(Default)]
struct AgentOptions {
    assistant: Option<String>,
    prompt: Option<String>,
}

/// Reads a name and an optional agent, and creates that workspace.
pub fn create_workspace(app: &AppContext, origin: &Origin) -> Result<()> {
    let Some(name) = read_workspace_name()? else { return Ok(()) };
    let Some(options) = read_agent_options(app, true)? else { return Ok(()) };
    run_with_agent_options(origin, &["workspace", "new", name.as_str()], &options)
}

/// Reads an assistant and a prompt, and starts that agent in a new tab.
pub fn start_agent(app: &AppContext, origin: &Origin) -> Result<()> {
    let Some(options) = read_agent_options(app, false)? else { return Ok(()) };
    run_with_agent_options(origin, &["tab", "new", "--select"], &options)
}

/// Reads a message, and commits the workspace's changes.
pub fn commit_changes(app: &AppContext, origin: &Origin) -> Result<()> {
    // If the check fails, `workspace commit` reports the cause.
    if is_checkout_clean(app, origin).unwrap_or(false) {
        return show_message("Nothing to commit");
    }
    let Some(message) = read_line("Commit message")? else { return Ok(()) };
    origin.run_command(&["workspace", "commit", ".", &format!("--message={message}")])?;
    wait_for_key()
}

fn is_checkout_clean(app: &AppContext, origin: &Origin) -> Result<bool> {
    let (_, checkout) = origin.open_checkout(app)?;
    Ok(checkout.find_paused_operation()?.is_none() && checkout.get_status()?.changes.is_empty())
}

/// Repeats the question until the answer is a valid name. Returns `None` if the user cancels.
fn read_workspace_name() -> Result<Option<Name>> {
    let mut error_line = String::new();
    while let Some(answer) = read_line(&format!("{error_line}Name of the new workspace"))? {
        match answer.trim().parse() {
            Ok(name) => return Ok(Some(name)),
            Err(error) => error_line = format!("{error}\n"),
        }
    }
    Ok(None)
}

/// Reads an installed assistant and a first prompt. Returns `None` if the user cancels.
fn read_agent_options(app: &AppContext, is_agent_optional: bool) -> Result<Option<AgentOptions>> {
    let mut assistants = Profile::list_names(&app.config);
    assistants.retain(|name| LaunchRequest::new(app, Some(name)).is_ok());
    assistants.sort_by_key(|name| *name != app.config.agent.default);
    let mut items: Vec<MenuItem> = assistants.iter().map(MenuItem::from_text).collect();
    if is_agent_optional {
        items.push(MenuItem::from_text("(no agent, only a shell)"));
    }
    ensure!(!items.is_empty(), "no assistant is installed; `inspan agent assistants` lists the supported ones");

    let Some(index) = pick_item("Assistant", &items)? else { return Ok(None) };
    let Some(assistant) = assistants.into_iter().nth(index) else { return Ok(Some(AgentOptions::default())) };
    let Some(prompt) = read_line("First prompt (Enter for none)")? else { return Ok(None) };
    let has_prompt = !prompt.trim().is_empty();
    Ok(Some(AgentOptions { assistant: Some(assistant), prompt: has_prompt.then_some(prompt) }))
}

/// Runs an inspan command with `options` appended. If it fails, the prompt is saved in a tmux buffer.
fn run_with_agent_options(origin: &Origin, arguments: &[&str], options: &AgentOptions) -> Result<()> {
    let mut command = origin.build_command(arguments)?;
    if let Some(assistant) = &options.assistant {
        command = command.with_arg(format!("--agent={assistant}"));
    }
    if let Some(prompt) = &options.prompt {
        command = command.with_arg(format!("--prompt={prompt}"));
    }
    let has_succeeded = command.run_interactively()?.success();
    if !has_succeeded && let Some(prompt) = &options.prompt {
        origin.tmux.copy_to_clipboard(prompt)?;
        ui::print_hint("your prompt is in tmux's paste buffer");
    }
    if has_succeeded && options.prompt.is_none() { Ok(()) } else { wait_for_key() }
}
