//! The record of a team's members in the state database.

use std::collections::HashMap;

use rusqlite::params;

use crate::agent::Agent;
use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::common::id::{AgentId, ProjectId};
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::git::refs::CommitId;
use crate::mail::Address;
use crate::project::Project;
use crate::team::role::Role;
use crate::team::roster::{TeamRosterEntry, replace_team_roster};
use crate::workspace::Workspace;

define_error_codes! {
    /// The named agent is not a member of the project's team.
    TEAM_MEMBER_NOT_FOUND: Failed,
}

/// Joins the members to their agents. An agent leaves the team when its workspace is removed or replaced.
const MEMBERS_JOIN_SQL: &str =
    "team_members JOIN agents ON agents.id = agent AND agents.workspace = team_members.workspace
    JOIN workspaces ON workspaces.id = agents.workspace AND phase != 'removed'";
/// Selects the agent id of the lead of the project in `?`.
const LEAD_ID_SQL: &str =
    "SELECT agent FROM team_members JOIN agents ON id = agent WHERE project = ? AND team_members.role = 'lead'";

/// An agent and its role in the project's team.
#[derive(Clone, Debug)]
pub struct TeamMember {
    pub agent: Agent,
    pub role: Role,
}

impl TeamMember {
    /// Lists the members of a project's team: the lead first, then the workers by name.
    pub fn list_members(app: &AppContext, project_id: &ProjectId) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT agent, team_members.role FROM {MEMBERS_JOIN_SQL} WHERE agents.project = ?
             ORDER BY team_members.role != 'lead', agents.name"
        );
        let roles: Vec<(AgentId, Role)> = app.state_db.query_rows(&sql, [project_id], |row| row.try_into())?;
        let mut agents_by_id: HashMap<AgentId, Agent> =
            Agent::list_all(app, Some(project_id))?.into_iter().map(|agent| (agent.id.clone(), agent)).collect();
        Ok(roles.into_iter().filter_map(|(id, role)| Some(Self { agent: agents_by_id.remove(&id)?, role })).collect())
    }

    /// Loads the member `name`, and fails if the team has none of that name.
    pub fn load_by_name(app: &AppContext, project_id: &ProjectId, name: &Name) -> Result<Self> {
        let members = Self::list_members(app, project_id)?;
        members.into_iter().find(|member| member.agent.name.matches_ignore_case(name.as_str())).ok_or_else(|| {
            Diagnostic::new(TEAM_MEMBER_NOT_FOUND, format!("`{name}` is not in the team"))
                .with_hint("list the members with `inspan team status`")
                .into()
        })
    }

    /// Returns whether the member is a builder or a reviewer.
    pub fn is_worker(&self) -> bool {
        self.role != Role::Lead
    }

    /// Returns the member's mail address.
    pub fn get_address(&self) -> Address {
        Address::from_agent(self.agent.name.clone(), self.agent.workspace.clone())
    }

    /// Loads the workspace in which the member works.
    pub fn load_workspace(&self, app: &AppContext, project: &Project) -> Result<Workspace> {
        Workspace::find_by_id(app, project, &self.agent.workspace)?
            .with_context(|| format!("the workspace of `{}` no longer exists", self.agent.name))
    }

    /// Stores the membership, and `role_prompt` for the agent's later launches. A lead replaces the previous lead.
    pub fn register_member(&self, app: &AppContext, role_prompt: &str) -> Result<()> {
        let Self { agent, role } = self;
        let db = &app.state_db;
        db.run_transaction(|| {
            if *role == Role::Lead {
                let clear_prompt_sql = format!("UPDATE agents SET role = NULL WHERE id IN ({LEAD_ID_SQL})");
                db.execute_statement(&clear_prompt_sql, [&agent.project])?;
                let delete_member_sql = format!("DELETE FROM team_members WHERE agent IN ({LEAD_ID_SQL})");
                db.execute_statement(&delete_member_sql, [&agent.project])?;
            }
            db.execute_statement("UPDATE agents SET role = ? WHERE id = ?", params![role_prompt, agent.id])?;
            db.execute_statement(
                "INSERT INTO team_members (agent, workspace, role) VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET workspace = ?2, role = ?3",
                params![agent.id, agent.workspace, role],
            )
        })?;
        let project_db = app.open_project_db(&agent.project)?;
        let entries = Self::list_members(app, &agent.project)?.into_iter().map(|Self { agent, role }| {
            TeamRosterEntry { address: Address::from_agent(agent.name, agent.workspace), role }
        });
        replace_team_roster(&project_db, entries)
    }

    /// Loads the commit that the latest assignment checked out in this reviewer's worktree.
    pub(super) fn load_review_commit(&self, app: &AppContext) -> Result<Option<CommitId>> {
        let sql = "SELECT placed_at FROM team_members WHERE agent = ?";
        Ok(app.state_db.query_optional_row(sql, [&self.agent.id], |row| row.get(0))?.flatten())
    }

    /// Records that an assignment checked out `commit` in this reviewer's worktree.
    pub(super) fn store_review_commit(&self, app: &AppContext, commit: &CommitId) -> Result<()> {
        let sql = "UPDATE team_members SET placed_at = ? WHERE agent = ?";
        app.state_db.execute_statement(sql, params![commit, self.agent.id])?;
        Ok(())
    }
}

/// Maps the agent id of every worker, in all projects, to the name of its lead.
pub fn load_leads_by_worker(app: &AppContext) -> Result<HashMap<AgentId, Name>> {
    let sql = format!(
        "WITH members AS (SELECT agent, agents.project, agents.name, team_members.role FROM {MEMBERS_JOIN_SQL})
         SELECT worker.agent, lead.name FROM members AS worker JOIN members AS lead USING (project)
         WHERE lead.role = 'lead' AND worker.role != 'lead'"
    );
    Ok(app.state_db.query_rows(&sql, [], |row| <(AgentId, Name)>::try_from(row))?.into_iter().collect())
}
