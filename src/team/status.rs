//! Collects the state, the mail count and the worktree status of each team member.

use serde::{Deserialize, Serialize};

use crate::agent::session::check_in;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::git::Git;
use crate::git::refs::{Branch, CommitId};
use crate::mail::inbox::UnreadCounts;
use crate::project::Project;
use crate::team::member::TeamMember;
use crate::team::role::Role;
use crate::workspace::Workspace;

/// The status of one team member.
#[derive(Serialize, Deserialize)]
pub struct MemberStatus {
    pub name: Name,
    pub role: Role,
    pub assistant: Name,
    pub state: AgentState,
    /// The detail of `state`, or an empty string.
    pub reason: String,
    /// The member's latest check-in.
    pub check_in: Option<MemberCheckIn>,
    #[serde(rename = "unread")]
    pub unread_count: usize,
    pub workspace: Name,
    /// The path of the worktree.
    pub path: String,
    pub branch: Option<Branch>,
    pub commit: Option<CommitId>,
    /// Whether the worktree has no uncommitted changes, or `None` if git failed.
    #[serde(rename = "clean")]
    pub is_clean: Option<bool>,
}

/// The progress that a member reported with `agent check-in`.
#[derive(Serialize, Deserialize)]
pub struct MemberCheckIn {
    pub state: String,
    pub summary: String,
    #[serde(rename = "at")]
    pub reported_at: Time,
}

/// The git fields of a [`MemberStatus`]. The default value means that they are unknown.
#[derive(Default)]
struct WorktreeStatus {
    branch: Option<Branch>,
    commit: Option<CommitId>,
    is_clean: Option<bool>,
}

/// Lists the status of each member of the project's team, the lead first.
pub fn list_member_statuses(app: &AppContext, project: &Project) -> Result<Vec<MemberStatus>> {
    let members = TeamMember::list_members(app, &project.id)?;
    let db = app.open_project_db(&project.id)?;
    let repository = project.open_git(app)?;
    let unread_counts = UnreadCounts::load_all(&db)?;
    let mut check_ins = check_in::load_latest_check_ins(&db)?;
    let agents: Vec<Agent> = members.iter().map(|member| member.agent.clone()).collect();
    let observations = Observer::new(app).observe_until_stable(&agents)?;

    let mut statuses = Vec::new();
    for (member, observation) in members.into_iter().zip(observations) {
        let workspace = member.load_workspace(app, project)?;
        let worktree = read_worktree_status(&repository, &workspace).unwrap_or_default();
        let check_in = check_ins.remove(&member.agent.name).map(|check_in| MemberCheckIn {
            state: check_in.state.to_string(),
            summary: check_in.summary,
            reported_at: check_in.at,
        });
        statuses.push(MemberStatus {
            unread_count: unread_counts.get_count(&member.get_address()),
            name: member.agent.name,
            role: member.role,
            assistant: member.agent.assistant,
            state: observation.get_state(),
            reason: observation.inferred.reason,
            check_in,
            path: workspace.path.display().to_string(),
            workspace: workspace.name,
            branch: worktree.branch,
            commit: worktree.commit,
            is_clean: worktree.is_clean,
        });
    }
    Ok(statuses)
}

fn read_worktree_status(repository: &Git, workspace: &Workspace) -> Result<WorktreeStatus> {
    let git = workspace.open_checkout(repository)?;
    let status = git.get_status()?;
    let hidden_edits = git.list_hidden_edits()?;
    let is_clean = status.changes.is_empty() && hidden_edits.is_empty();
    Ok(WorktreeStatus { branch: status.branch, commit: status.head, is_clean: Some(is_clean) })
}
