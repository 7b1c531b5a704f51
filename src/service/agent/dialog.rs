//! Shows and answers an agent's dialog.

use serde::{Deserialize, Serialize};

use crate::agent::delivery::answer;
use crate::agent::screen::dialog::Dialog;
use crate::agent::state::observe::Observer;
use crate::common::error::{Diagnostic, Result};
use crate::common::name::Name;
use crate::service::authorization::USER_ONLY_OPERATION;
use crate::service::context::RequestContext;

/// The response of [`show_dialog`].
#[derive(Serialize)]
pub struct ShowDialogResponse {
    /// The agent's name.
    pub name: Name,
    pub dialog: Dialog,
}

/// The request of [`submit_dialog_answer`].
#[derive(Debug, Serialize, Deserialize)]
pub struct SubmitDialogAnswerRequest {
    /// The agent's name.
    pub name: String,
    /// An option's number, or a prefix of its label.
    pub option: String,
    /// The id of the dialog to answer. The default is the dialog that [`show_dialog`] last returned to the user.
    pub dialog_id: Option<String>,
}

/// The response of [`submit_dialog_answer`]: the agent's name and the selected option.
#[derive(Serialize)]
pub struct SubmitDialogAnswerResponse {
    pub name: Name,
    pub number: usize,
    pub label: String,
}

/// Returns the open dialog of agent `name`. If the caller is the user, the next answer applies only to this dialog.
pub fn show_dialog(context: &RequestContext, name: &str) -> Result<ShowDialogResponse> {
    let app = context.get_app()?;
    let agent = context.resolve_agent(name)?;
    let dialog = answer::require_open_dialog(&mut Observer::new(app), &agent)?;
    if !context.caller.is_inside_agent {
        answer::store_listed_dialog_id(app, &agent, Some(&dialog.id))?;
    }
    Ok(ShowDialogResponse { name: agent.name, dialog })
}

/// Selects an option of an agent's open dialog. It is refused to agents, which could otherwise grant permissions.
pub fn submit_dialog_answer(
    context: &RequestContext,
    request: SubmitDialogAnswerRequest,
) -> Result<SubmitDialogAnswerResponse> {
    let agent = context.resolve_agent(&request.name)?;
    if context.caller.is_inside_agent {
        let message = "only the user may answer an agent's dialog; no key was pressed";
        return Err(Diagnostic::new(USER_ONLY_OPERATION, message).into());
    }
    let option =
        answer::submit_dialog_answer(context.get_app()?, &agent, &request.option, request.dialog_id.as_deref())?;
    Ok(SubmitDialogAnswerResponse { name: agent.name, number: option.number, label: option.label })
}
