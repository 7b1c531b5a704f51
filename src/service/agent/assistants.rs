//! Lists the assistants that have a profile.

use serde::Serialize;

use crate::agent::profile::{Profile, StateSource};
use crate::common::error::{Diagnostic, Result};
use crate::context::app::AppContext;
use crate::service::context::RequestContext;

/// An assistant and the features of its profile.
#[derive(Serialize)]
pub struct AssistantSummary {
    pub name: String,
    pub title: String,
    /// The program and its fixed arguments. It is never empty.
    pub command: Vec<String>,
    #[serde(rename = "installed")]
    pub is_installed: bool,
    #[serde(rename = "state_from")]
    pub state_source: StateSource,
    #[serde(rename = "resumes")]
    pub supports_resume: bool,
    /// The profile is tested against the real program.
    #[serde(rename = "tested")]
    pub is_tested: bool,
}

/// Lists the built-in and the configured assistants. A profile that does not load causes a warning.
pub fn list_assistants(context: &RequestContext) -> Result<Vec<AssistantSummary>> {
    let app = context.get_app()?;
    let mut summaries = Vec::new();
    for name in Profile::list_names(&app.config) {
        match summarize_assistant(app, name) {
            Ok(summary) => summaries.push(summary),
            Err(error) => context.report_warning(Diagnostic::from_error(&error)),
        }
    }
    Ok(summaries)
}

fn summarize_assistant(app: &AppContext, name: String) -> Result<AssistantSummary> {
    let profile = Profile::load_by_name(&app.config, &name.parse()?)?;
    Ok(AssistantSummary {
        name,
        is_installed: profile.find_program(app).is_some(),
        state_source: profile.get_state_source(),
        supports_resume: !profile.resume.is_empty(),
        is_tested: profile.tested,
        title: profile.title,
        command: profile.command,
    })
}
