//! Decides which agent or conversation is to become the lead of a team.

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::agent::session::conversation::ConversationId;
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::project::Project;
use crate::service::broker::client::is_sandboxed;
use crate::service::context::RequestContext;

define_error_codes! {
    /// `team start` was run inside a sandbox, or inside a conversation that cannot be continued as the lead.
    TEAM_START_REQUIRES_SHELL: Refused,
}

/// The caller's choice of a lead. By default, a calling agent becomes the lead, and otherwise the config decides.
#[derive(Debug, Serialize, Deserialize)]
pub struct LeadOptions {
    /// The name of a running agent to make the lead.
    pub agent_name: Option<String>,
    /// The assistant of a new lead, instead of the one in the team's config.
    pub assistant: Option<String>,
    /// A closed conversation to resume as the lead.
    pub conversation: Option<ConversationId>,
    /// The assistant session in which the front end runs, if it detected one.
    pub enclosing_session: Option<EnclosingSession>,
}

/// An assistant's session in which the caller runs.
#[derive(Debug, Serialize, Deserialize)]
pub struct EnclosingSession {
    pub assistant: String,
    /// `None` if the assistant does not expose the id of its conversation.
    pub conversation: Option<ConversationId>,
}

/// The resolved choice of a lead.
pub(super) enum LeadSelection {
    /// The team's current lead or, if there is none, a new agent as the config specifies.
    Configured { assistant: Option<String> },
    /// An agent that inspan launched.
    Adopted(Box<Agent>),
    /// A conversation that inspan did not launch.
    Resumed { assistant: Option<String>, conversation: ExternalConversation },
}

/// A conversation that inspan did not launch.
pub(super) struct ExternalConversation {
    pub id: ConversationId,
    /// Another process has the conversation open. Two processes must not write one transcript, so the lead forks it.
    pub is_open: bool,
}

/// Resolves the project and the lead of the team to start, and fails if the caller cannot start a team.
pub(super) fn resolve_lead_selection(
    context: &RequestContext,
    options: LeadOptions,
) -> Result<(Project, LeadSelection)> {
    let LeadOptions { agent_name, assistant, conversation, enclosing_session } = options;
    let caller = &context.caller;
    if let Some(session) = enclosing_session
        && !caller.is_inside_agent
        && agent_name.is_none()
        && conversation.is_none()
    {
        return select_enclosing_session(context, session);
    }
    let app = context.get_app()?;
    let project = context.resolve_project()?;
    if caller.is_inside_agent && is_sandboxed(app, &project) {
        return Err(Diagnostic::new(TEAM_START_REQUIRES_SHELL, "a team cannot be started from inside a sandbox")
            .with_hint(format!("run this from a shell: `inspan team start --lead {}`", caller.name))
            .into());
    }
    let adopt_agent = |name: &str| -> Result<LeadSelection> {
        Ok(LeadSelection::Adopted(Agent::resolve_name(app, Some(&project.id), name)?.into()))
    };
    let selection = match (agent_name, conversation) {
        (Some(name), _) => adopt_agent(&name)?,
        (None, Some(id)) => {
            LeadSelection::Resumed { assistant, conversation: ExternalConversation { id, is_open: false } }
        }
        (None, None) if caller.is_inside_agent => adopt_agent(caller.name.as_str())?,
        (None, None) => LeadSelection::Configured { assistant },
    };
    Ok((project, selection))
}

/// Selects the conversation of `session`, which inspan did not launch, as the lead.
fn select_enclosing_session(context: &RequestContext, session: EnclosingSession) -> Result<(Project, LeadSelection)> {
    // The assistant's sandbox can deny even the creation of the state database.
    let app = context
        .get_app()
        .map_err(|error| build_shell_required_error(&session, RefusalCause::StateUnavailable(error)))?;
    let project = context.resolve_project()?;
    if is_sandboxed(app, &project) {
        return Err(build_shell_required_error(&session, RefusalCause::Sandboxed));
    }
    let Some(id) = session.conversation else {
        return Err(build_shell_required_error(&session, RefusalCause::ConversationUnknown));
    };
    let conversation = ExternalConversation { id, is_open: true };
    Ok((project, LeadSelection::Resumed { assistant: Some(session.assistant), conversation }))
}

/// The reason why an enclosing session cannot become the lead from inside.
enum RefusalCause {
    StateUnavailable(Error),
    Sandboxed,
    ConversationUnknown,
}

fn build_shell_required_error(session: &EnclosingSession, cause: RefusalCause) -> Error {
    let reason = match cause {
        RefusalCause::StateUnavailable(error) => format!("{error:#}"),
        RefusalCause::Sandboxed => "it is in a sandbox".into(),
        RefusalCause::ConversationUnknown => format!("{} does not expose the conversation's id", session.assistant),
    };
    let command = format!("inspan team start --agent {}", session.assistant);
    let hint = match &session.conversation {
        Some(id) => format!("quit it, then run this from a shell: `{command} --resume {id}`"),
        None => format!("run this from a shell: `{command}`"),
    };
    let message = format!("this conversation cannot be made the lead from inside: {reason}");
    Diagnostic::new(TEAM_START_REQUIRES_SHELL, message).with_hint(hint).into()
}
