//! `inspan team start`.

use crate::agent::session::conversation::ConversationId;
use crate::cli::agent::start::print_started_agent;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::tab::switch_client::{switch_client_to_tab, try_switch_enclosing_client};
use crate::service::team::lead_selection::{EnclosingSession, LeadOptions};
use crate::service::team::start::{StartTeamResponse, TeamStartEvent, start_team};
use crate::ui;
use crate::ui::progress::{Spinner, run_with_spinner};

/// An environment variable that an assistant sets for the commands that it runs.
struct SessionMarker {
    assistant: &'static str,
    variable: &'static str,
    /// The variable's value is the id of the conversation.
    has_conversation_id: bool,
}

/// The markers, in the order of precedence.
const SESSION_MARKERS: [SessionMarker; 5] = [
    SessionMarker { assistant: "codex", variable: "CODEX_THREAD_ID", has_conversation_id: true },
    SessionMarker { assistant: "claude", variable: "CLAUDE_CODE_SESSION_ID", has_conversation_id: true },
    SessionMarker { assistant: "claude", variable: "CLAUDECODE", has_conversation_id: false },
    SessionMarker { assistant: "gemini", variable: "GEMINI_CLI", has_conversation_id: false },
    SessionMarker { assistant: "opencode", variable: "OPENCODE", has_conversation_id: false },
];

/// Start the lead, the workers and a tab with the watchdog's journal
///
/// Run inside an agent, it makes that conversation the lead. From a shell it starts the lead and takes you there. Each
/// worker has a workspace named team-NAME. Members that run are left alone, and stopped ones are resumed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inspan team start")]
pub struct Args {
    /// Make this running agent the lead
    #[arg(long, value_name = "NAME", conflicts_with_all = ["agent", "resume"])]
    lead: Option<String>,
    /// The assistant for a new lead [default: the one in the team's config]
    #[arg(short, long, value_name = "ASSISTANT")]
    agent: Option<String>,
    /// Make this conversation of the assistant's the lead; quit it first
    #[arg(long, value_name = "CONVERSATION")]
    resume: Option<ConversationId>,
    /// Stay where you are
    #[arg(long)]
    no_switch: bool,
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    let lead_options = LeadOptions {
        agent_name: args.lead,
        assistant: args.agent,
        conversation: args.resume,
        enclosing_session: detect_enclosing_session(),
    };
    let response = run_with_spinner("Starting the team", |spinner| {
        start_team(context, lead_options, &mut |event| print_event(spinner, event))
    })?;
    if !context.is_json
        && let Some(instructions) = &response.members[0].instructions
    {
        ui::print_output(instructions)?;
    }
    if let Some((last_error, other_errors)) = response.errors.split_last() {
        other_errors.iter().for_each(ui::print_diagnostic_warning);
        return Err(last_error.clone().into());
    }
    context.print_if_json(&response.members)?;
    show_lead(context, &response, !args.no_switch)
}

/// Detects the assistant that runs this command, from the environment.
fn detect_enclosing_session() -> Option<EnclosingSession> {
    SESSION_MARKERS.iter().find_map(|marker| {
        let value = std::env::var(marker.variable).ok()?;
        let conversation = if marker.has_conversation_id { value.parse().ok() } else { None };
        Some(EnclosingSession { assistant: marker.assistant.into(), conversation })
    })
}

fn print_event(spinner: &Spinner, event: TeamStartEvent) {
    match event {
        TeamStartEvent::AlreadyRunning(name) => {
            spinner.run_suspended(|| ui::print_status(format_args!("`{name}` is already running")));
        }
        TeamStartEvent::Adopted(name) => {
            spinner.run_suspended(|| ui::print_status(format_args!("`{name}` is now the lead")));
        }
        TeamStartEvent::Starting(agent) => spinner.set_message(&format!("Starting {}", agent.assistant)),
        TeamStartEvent::Started(started_agent) => spinner.run_suspended(|| print_started_agent(started_agent)),
    }
}

/// Switches the user's terminal to the lead if that is requested and possible, or prints how to reach the lead.
fn show_lead(context: &CliContext, response: &StartTeamResponse, should_switch: bool) -> Result<()> {
    let lead = &response.members[0].agent;
    if response.is_caller_forked {
        ui::print_status(format_args!(
            "This conversation goes on as agent `{}`. Do no more in this one; it can be closed.",
            lead.name
        ));
    }
    if should_switch && let Some(tab) = &lead.tab {
        if context.can_switch_client() {
            return switch_client_to_tab(context, tab);
        }
        // The user made the request in the forked conversation, so their client follows it.
        if response.is_caller_forked && try_switch_enclosing_client(context, tab)? {
            return Ok(());
        }
    }
    if !response.is_caller_lead {
        ui::print_hint(format_args!("talk to the lead with `inspan agent attach {}`", lead.name));
    }
    Ok(())
}
