//! Decides which workspaces `workspace clean` keeps, and for what reason.

use std::fmt;

use rayon::prelude::*;
use serde::{Serialize, Serializer};

use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::refs::RefSnapshot;
use crate::git::worktree::Worktree;
use crate::workspace::changes::unsaved;
use crate::workspace::{Workspace, WorkspacePhase};

/// The reason that `workspace clean` keeps a workspace. It is serialized as the text that it displays.
pub enum RetentionReason {
    NotLive(WorkspacePhase),
    UnsavedWork {
        base_name: String,
        summary: String,
    },
    RunningAgent {
        name: Name,
        state_description: String,
    },
    NoCommits,
    /// The workspace could not be inspected, because of the error with this message.
    InspectionFailed(String),
}

impl fmt::Display for RetentionReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotLive(phase) => write!(formatter, "{phase}"),
            Self::UnsavedWork { base_name, summary } => write!(formatter, "not on `{base_name}`: {summary}"),
            Self::RunningAgent { name, state_description } => {
                write!(formatter, "agent `{name}` is {state_description}")
            }
            Self::NoCommits => formatter.write_str("no commits yet"),
            Self::InspectionFailed(message) => formatter.write_str(message),
        }
    }
}

impl Serialize for RetentionReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Returns the retention reason of each of `workspaces`, or `None` for one that is merged and can be removed.
pub(super) fn list_retention_reasons(
    app: &AppContext,
    git: &Git,
    workspaces: &[Workspace],
) -> Result<Vec<Option<RetentionReason>>> {
    let mut agents = Vec::new();
    for workspace in workspaces {
        agents.extend(Agent::list_in_workspace(app, &workspace.id)?);
    }
    let observations = Observer::new(app).observe_agents(&agents)?;
    let (refs, worktrees) = git.read_refs_and_worktrees()?;
    let running_agents: Vec<_> = agents
        .iter()
        .zip(&observations)
        .filter(|(_, observation)| observation.get_state() != AgentState::Exited)
        .collect();
    let reasons = workspaces.par_iter().map(|workspace| {
        let running_agent = running_agents.iter().find(|(agent, _)| agent.workspace == workspace.id);
        let agent_reason = running_agent.map(|(agent, observation)| RetentionReason::RunningAgent {
            name: agent.name.clone(),
            state_description: observation.describe_state(),
        });
        find_retention_reason(git, workspace, agent_reason, &refs, &worktrees)
            .unwrap_or_else(|error| Some(RetentionReason::InspectionFailed(format!("{error:#}"))))
    });
    Ok(reasons.collect())
}

/// Returns the first reason that applies. `agent_reason` is set if an agent runs in `workspace`.
fn find_retention_reason(
    git: &Git,
    workspace: &Workspace,
    agent_reason: Option<RetentionReason>,
    refs: &RefSnapshot,
    worktrees: &[Worktree],
) -> Result<Option<RetentionReason>> {
    if workspace.phase != WorkspacePhase::Live {
        return Ok(Some(RetentionReason::NotLive(workspace.phase)));
    }
    let branch_info = workspace.require_branch_info()?;
    workspace.project.ensure_no_foreign_repository(&workspace.path)?;
    let unsaved_work = unsaved::detect_unsaved_work_with_refs(git, workspace, refs, worktrees)?;
    if let Some(summary) = unsaved_work.format_summary() {
        return Ok(Some(RetentionReason::UnsavedWork { base_name: branch_info.base.get_name().into(), summary }));
    }
    if agent_reason.is_some() {
        return Ok(agent_reason);
    }
    let has_own_commits = match &unsaved_work.tip {
        Some(_) if workspace.forge_merge.is_some() => true,
        Some(tip) => git.has_own_commits(&branch_info.branch, tip, &branch_info.list_base_tips(refs))?,
        None => false,
    };
    Ok((!has_own_commits).then_some(RetentionReason::NoCommits))
}
