//! Lists the existing names that complete an argument.
//!
//! The user waits for this on a key press, so it reads only the databases and, for branches, git's refs. It does not
//! query tmux, and runs no crash recovery.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::agent::profile::Profile;
use crate::board::column::list_columns;
use crate::board::list::{CardFilter, list_cards};
use crate::common::error::Result;
use crate::common::time::Time;
use crate::config::keys::list_dotted_settings;
use crate::context::app::AppContext;
use crate::context::caller::get_human_name;
use crate::git::refs::get_short_ref_name;
use crate::project::Project;
use crate::service::context::RequestContext;
use crate::tab::listing::list_open_tabs;
use crate::workspace::Workspace;
use crate::workspace::lifecycle::trash::list_removed_workspaces;

/// The kind of object that an argument names.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CandidateKind {
    Project,
    Setting,
    Assistant,
    /// An agent of the project, or of any project outside a repository.
    Agent,
    /// An agent of the project, or the user.
    Identity,
    Workspace,
    /// A workspace without a directory, which `workspace restore` accepts.
    RestorableWorkspace,
    /// A workspace in the trash.
    RemovedWorkspace,
    Tab,
    Branch,
    Column,
    /// A card in an open column.
    Card,
}

/// The request of [`list_candidates`].
#[derive(Serialize, Deserialize)]
pub struct ListCandidatesRequest {
    pub kind: CandidateKind,
    /// The workspace whose tabs [`CandidateKind::Tab`] lists. `None` selects the current workspace.
    pub workspace: Option<String>,
}

/// One possible value of an argument.
#[derive(Serialize)]
pub struct Candidate {
    pub value: String,
    /// The assistant of an agent, or the title of a card.
    pub description: Option<String>,
}

/// Lists the candidates of one kind. Outside a repository, a kind that belongs to a project has none.
pub fn list_candidates(context: &RequestContext, request: ListCandidatesRequest) -> Result<Vec<Candidate>> {
    let app = context.get_app()?;
    Ok(match (request.kind, context.find_project()?) {
        (CandidateKind::Project, _) => build_candidates(Project::list_all(app)?.iter().map(|project| &project.name)),
        (CandidateKind::Setting, _) => build_candidates(list_dotted_settings(&app.config).iter().map(|(key, _)| key)),
        (CandidateKind::Assistant, _) => build_candidates(Profile::list_names(&app.config)),
        (CandidateKind::Agent, project) => list_agent_candidates(app, project.as_ref())?,
        (_, None) => Vec::new(),
        (CandidateKind::Identity, Some(project)) => {
            let agents = Agent::list_all(app, Some(&project.id))?;
            build_candidates(agents.into_iter().map(|agent| agent.name).chain([get_human_name()]))
        }
        (CandidateKind::Workspace, Some(project)) => {
            build_candidates(Workspace::list_for_project(app, &project)?.iter().map(|workspace| &workspace.name))
        }
        (CandidateKind::RestorableWorkspace, Some(project)) => {
            let mut workspaces = Workspace::list_for_project(app, &project)?;
            workspaces.retain(|workspace| workspace.require_directory().is_err());
            build_candidates(workspaces.iter().map(|workspace| &workspace.name))
        }
        (CandidateKind::RemovedWorkspace, Some(project)) => {
            let workspaces = list_removed_workspaces(app, &project)?;
            let unique_names: BTreeSet<&str> = workspaces.iter().map(|workspace| workspace.name.as_str()).collect();
            build_candidates(unique_names)
        }
        (CandidateKind::Tab, Some(project)) => {
            let selector = request.workspace.as_deref().unwrap_or(".");
            let workspace = Workspace::resolve_selector(app, &project, selector, context.get_working_directory()?)?;
            build_candidates(list_open_tabs(app, &workspace.id)?.iter().map(|tab| &tab.name))
        }
        (CandidateKind::Branch, Some(project)) => {
            build_candidates(project.open_git(app)?.read_refs()?.iter_ref_names().map(get_short_ref_name))
        }
        (CandidateKind::Column, Some(project)) => build_candidates(list_columns(&*app.open_project_db(&project.id)?)?),
        (CandidateKind::Card, Some(project)) => list_card_candidates(app, &project)?,
    })
}

/// Builds candidates without descriptions.
fn build_candidates(values: impl IntoIterator<Item: ToString>) -> Vec<Candidate> {
    values.into_iter().map(|value| Candidate { value: value.to_string(), description: None }).collect()
}

fn list_agent_candidates(app: &AppContext, project: Option<&Project>) -> Result<Vec<Candidate>> {
    let agents = Agent::list_all(app, project.map(|project| &project.id))?;
    Ok(agents
        .iter()
        .map(|agent| Candidate { value: agent.name.to_string(), description: Some(agent.assistant.to_string()) })
        .collect())
}

fn list_card_candidates(app: &AppContext, project: &Project) -> Result<Vec<Candidate>> {
    let db = app.open_project_db(&project.id)?;
    let cards = list_cards(&db, &CardFilter::from_open_columns(&db)?, Time::now())?;
    Ok(cards.into_iter().map(|card| Candidate { value: card.id.to_string(), description: Some(card.title) }).collect())
}
