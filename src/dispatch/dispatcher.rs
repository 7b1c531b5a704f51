//! The registration of one dispatch run, and the assignment of jobs to it.
//!
//! Several dispatchers can share a board. Each job belongs to at most one, and a dispatcher adopts the jobs of a dead one.

use std::collections::HashSet;

use rusqlite::params;

use crate::agent::Agent;
use crate::board::{Card, CardId, dependencies, dispatched};
use crate::common::error::{Context, Result};
use crate::common::id::{DispatcherId, ProjectId};
use crate::common::lock::FileLock;
use crate::common::name::Name;
use crate::common::sql::JsonColumn;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::dispatch::job::Job;
use crate::dispatch::pull_request::progress::{PullRequestProgress, StackAncestor};
use crate::dispatch::pull_request::stack::find_parent_commit;
use crate::dispatch::ready_cards::{ReadyCard, ReadyCardSearch, should_reuse_workspace};
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobOutcome;
use crate::dispatch::{locks, manual_merge};
use crate::project::Project;
use crate::workspace::Workspace;

/// A registered dispatch run. Other processes consider it alive until it is dropped.
pub struct Dispatcher<'a> {
    pub app: &'a AppContext,
    pub project: &'a Project,
    pub settings: &'a DispatchSettings,
    id: DispatcherId,
    _liveness_lock: FileLock,
    ready_card_search: ReadyCardSearch<'a>,
}

impl<'a> Dispatcher<'a> {
    /// Registers a new dispatcher, and stores `settings` for its workers.
    pub fn register_dispatcher(
        app: &'a AppContext,
        project: &'a Project,
        settings: &'a DispatchSettings,
    ) -> Result<Self> {
        let id = DispatcherId::generate_random();
        let _liveness_lock = LockKey::Dispatcher(&id).acquire_lock(app)?;
        let sql = "INSERT INTO dispatchers VALUES (?, ?, ?)";
        app.state_db.execute_statement(sql, params![id, project.id, JsonColumn(settings)])?;
        locks::remove_stale_job_locks(app, &project.id);
        Ok(Self { app, project, settings, id, _liveness_lock, ready_card_search: ReadyCardSearch::new(app, project) })
    }

    /// Returns the SQL condition for the jobs that this dispatcher can continue.
    fn get_adoptable_condition(&self) -> &'static str {
        if self.settings.uses_pull_requests { "true" } else { "job ->> '$.pull_request' IS NULL" }
    }

    /// Adopts the jobs that no live dispatcher runs, and returns whether there were any.
    ///
    /// This includes the ended jobs of a killed run, because they count towards the summary and the token budget.
    pub fn adopt_orphaned_jobs(&self) -> Result<bool> {
        if self.settings.is_follow_up {
            return self.adopt_follow_up_jobs();
        }
        let app = self.app;
        let adoptable_condition = self.get_adoptable_condition();
        let update_sql = "UPDATE dispatch_jobs SET dispatcher = ?2, follow_up_settings = NULL";
        let mut adopted_count = 0;
        for (other_id, _) in self.list_other_dispatchers()? {
            if !locks::is_dispatcher_alive(app, &other_id)? {
                adopted_count += app.state_db.run_transaction(|| {
                    self.release_resolved_jobs(&other_id)?;
                    let sql = format!("{update_sql} WHERE dispatcher = ?1 AND {adoptable_condition}");
                    let row_count = app.state_db.execute_statement(&sql, [&other_id, &self.id])?;
                    unregister_dispatcher(app, &other_id)?;
                    Ok(row_count)
                })?;
            }
        }
        let unassigned_condition =
            format!("project = ?1 AND NOT ended AND dispatcher IS NULL AND {adoptable_condition}");
        if !Job::query_jobs(app, &unassigned_condition, [&self.project.id])?.is_empty() {
            let sql = format!("{update_sql} WHERE {unassigned_condition}");
            adopted_count += app.state_db.execute_statement(&sql, (&self.project.id, &self.id))?;
        }
        Ok(adopted_count > 0)
    }

    /// Adopts the open jobs that are to be followed up with this dispatcher's settings.
    fn adopt_follow_up_jobs(&self) -> Result<bool> {
        let app = self.app;
        for (other_id, settings) in self.list_other_dispatchers()? {
            if settings.is_follow_up && !locks::is_dispatcher_alive(app, &other_id)? {
                unregister_dispatcher(app, &other_id)?;
            }
        }
        let sql = "UPDATE dispatch_jobs SET dispatcher = ?
                   WHERE project = ? AND NOT ended AND dispatcher IS NULL AND follow_up_settings = ?";
        Ok(app.state_db.execute_statement(sql, params![self.id, self.project.id, JsonColumn(self.settings)])? > 0)
    }

    /// Lets a follow-up run answer later feedback on this dispatcher's open jobs.
    pub fn enable_follow_up(&self) -> Result<()> {
        let sql = "UPDATE dispatch_jobs SET follow_up_settings = ? WHERE dispatcher = ? AND NOT ended";
        self.app
            .state_db
            .execute_statement(sql, params![JsonColumn(self.settings.to_follow_up_settings()), self.id])?;
        Ok(())
    }

    /// Returns whether this is a follow-up run whose jobs a run of the user's is waiting to adopt.
    pub fn is_superseded(&self) -> Result<bool> {
        if self.settings.is_follow_up {
            for (id, settings) in self.list_other_dispatchers()? {
                if settings.uses_pull_requests && !settings.is_follow_up && locks::is_dispatcher_alive(self.app, &id)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Unassigns the failed jobs of `dead_id` whose cards the user has handled since, so that they do not fail this run.
    fn release_resolved_jobs(&self, dead_id: &DispatcherId) -> Result<()> {
        let db = self.app.open_project_db(&self.project.id)?;
        for job in Job::query_jobs(self.app, "dispatcher = ? AND ended", [dead_id])? {
            let is_waiting_for_user = dispatched::find_card(&db, &job.card)?
                .is_some_and(|card| card.has_needs_you_tag() && !card.status.is_terminal());
            if matches!(job.get_outcome(), Some(JobOutcome::NeedsYou | JobOutcome::Withdrawn)) && !is_waiting_for_user {
                self.assign_job(&job.card, None)?;
            }
        }
        Ok(())
    }

    fn assign_job(&self, card: &CardId, dispatcher_id: Option<&DispatcherId>) -> Result<()> {
        let sql = "UPDATE dispatch_jobs SET dispatcher = ?, follow_up_settings = NULL WHERE project = ? AND card = ?";
        self.app.state_db.execute_statement(sql, params![dispatcher_id, self.project.id, card])?;
        Ok(())
    }

    fn list_other_dispatchers(&self) -> Result<Vec<(DispatcherId, DispatchSettings)>> {
        let sql = "SELECT id, settings FROM dispatchers WHERE project = ? AND id != ?";
        let params = (&self.project.id, &self.id);
        self.app.state_db.query_rows(sql, params, |row| Ok((row.get(0)?, row.get::<_, JsonColumn<_>>(1)?.0)))
    }

    /// Lists this dispatcher's jobs, both open and ended.
    pub fn list_assigned_jobs(&self) -> Result<Vec<Job>> {
        Job::query_jobs(self.app, "dispatcher = ?", [&self.id])
    }

    /// Lists this dispatcher's jobs that have not ended.
    pub fn list_assigned_open_jobs(&self) -> Result<Vec<Job>> {
        Job::query_jobs(self.app, "project = ? AND NOT ended AND dispatcher = ?", (&self.project.id, &self.id))
    }

    /// Closes the jobs whose completed work was merged manually, and returns them.
    pub fn close_merged_jobs(&self) -> Result<Vec<Job>> {
        let closed_jobs = manual_merge::close_manually_merged_jobs(self.app, self.project)?;
        if !closed_jobs.is_empty() {
            self.ready_card_search.clear_cache();
        }
        Ok(closed_jobs)
    }

    /// Creates jobs for up to `max_count` ready cards, and returns how many it created.
    pub fn create_jobs(&self, max_count: usize) -> Result<usize> {
        let app = self.app;
        let project_id = &self.project.id;
        let db = app.open_project_db(project_id)?;
        let mut created_count = 0;
        for ReadyCard { card, ancestors } in self.list_ready_cards(max_count)? {
            let previous_job = Job::find_by_card(app, project_id, &card.id)?;
            if previous_job.as_ref().is_some_and(|job| job.get_outcome().is_none()) {
                continue;
            }
            let job = self.build_job(&card, ancestors, previous_job.clone())?;
            let was_created = app.state_db.run_transaction(|| {
                // The card may have been edited since it was listed, or another dispatcher may have created its job.
                let is_unchanged = dispatched::find_card(&db, &card.id)?.as_ref() == Some(&card)
                    && Job::find_by_card(app, project_id, &card.id)? == previous_job;
                if is_unchanged {
                    job.save_job(app, project_id)?;
                    self.assign_job(&card.id, Some(&self.id))?;
                }
                Ok(is_unchanged)
            })?;
            created_count += usize::from(was_created);
        }
        Ok(created_count)
    }

    /// Lists up to `max_count` ready cards, and requests the branch updates for which other cards wait.
    fn list_ready_cards(&self, max_count: usize) -> Result<Vec<ReadyCard>> {
        if self.settings.is_follow_up {
            return Ok(Vec::new());
        }
        let search_result = self.ready_card_search.find_ready_cards(self.settings, max_count)?;
        for (root, dependency) in search_result.required_updates {
            // Only its own dispatcher writes a job that waits for the forge.
            if let Some(mut job) = self.list_assigned_open_jobs()?.into_iter().find(|job| job.card == root)
                && job.get_stage().is_waiting_for_forge()
            {
                let progress = job.pull_request.get_or_insert_default();
                progress.needs_base_update = true;
                progress.requested_dependencies.push(dependency);
                job.save_job(self.app, &self.project.id)?;
            }
        }
        Ok(search_result.cards)
    }

    /// Builds the next attempt at `card`. It reuses the workspace of `previous_job` if the card still refers to that job.
    fn build_job(&self, card: &Card, ancestors: Vec<StackAncestor>, previous_job: Option<Job>) -> Result<Job> {
        let generate_name = || find_unused_name(self.app, self.project, card.id.as_str());
        let mut job = match previous_job {
            None => Job::new(card.id.clone(), &card.title, generate_name()?, Time::now()),
            Some(previous_job) => {
                let should_reuse_workspace = should_reuse_workspace(card, &previous_job);
                let mut job = previous_job.into_next_attempt(&card.title, Time::now());
                if !should_reuse_workspace {
                    job.name = generate_name()?;
                    job.renamed_workspace = None;
                    job.conflicted_merge = None;
                    job.pull_request = None;
                }
                job
            }
        };
        if !self.settings.uses_pull_requests {
            job.pull_request = None;
        } else if job.pull_request.is_none() {
            job.pull_request = Some(PullRequestProgress { ancestors, ..PullRequestProgress::default() });
            job.pull_request.get_or_insert_default().parent_commit = find_parent_commit(self.app, &job)?;
        }
        Ok(job)
    }

    /// Returns whether a card is ready or can become ready through another dispatcher's job, or a job is to be adopted.
    pub fn has_pending_work(&self) -> Result<bool> {
        if self.settings.is_follow_up {
            return Ok(false);
        }
        let (app, params) = (self.app, (&self.project.id, &self.id));
        let other_condition = "project = ? AND NOT ended AND dispatcher IS NOT ?";
        let follow_up_condition = format!("{other_condition} AND follow_up_settings IS NOT NULL");
        if self.settings.uses_pull_requests && !Job::query_jobs(app, &follow_up_condition, params)?.is_empty() {
            return Ok(true);
        }
        // The open jobs are read first: one that ends afterwards has made its dependents ready for the second query.
        let condition = format!("{other_condition} AND {}", self.get_adoptable_condition());
        let mut other_jobs = Job::query_jobs(app, &condition, params)?;
        other_jobs.retain(|job| !job.get_stage().is_in_review());
        let other_cards: Vec<CardId> = other_jobs.into_iter().map(|job| job.card).collect();
        let db = app.open_project_db(&self.project.id)?;
        Ok(dependencies::has_todo_dependents(&db, &other_cards)? || !self.list_ready_cards(1)?.is_empty())
    }

    /// Unregisters the dispatcher, and returns its jobs. The next run adopts those that are open.
    pub fn finish_run(self) -> Result<Vec<Job>> {
        let jobs = self.list_assigned_jobs()?;
        locks::remove_stale_job_locks(self.app, &self.project.id);
        unregister_dispatcher(self.app, &self.id)?;
        Ok(jobs)
    }
}

fn unregister_dispatcher(app: &AppContext, id: &DispatcherId) -> Result<()> {
    app.state_db.execute_statement("DELETE FROM dispatchers WHERE id = ?", [id])?;
    locks::remove_dispatcher_lock(app, id);
    Ok(())
}

/// Returns the settings of the dispatcher that runs the job of `card`, or `None` if no live dispatcher does.
pub fn find_dispatcher_settings(
    app: &AppContext,
    project: &ProjectId,
    card: &CardId,
) -> Result<Option<DispatchSettings>> {
    let sql = "SELECT dispatcher, settings FROM dispatch_jobs JOIN dispatchers ON dispatchers.id = dispatcher
               WHERE dispatchers.project = ? AND card = ?";
    let row = app.state_db.query_optional_row(sql, params![project, card], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let Some((id, JsonColumn(settings))) = row else { return Ok(None) };
    Ok(locks::is_dispatcher_alive(app, &id)?.then_some(settings))
}

/// Returns the first of `stem`, `stem-2` and so on, in lowercase, that no workspace, branch, agent or open job uses.
pub fn find_unused_name(app: &AppContext, project: &Project, stem: &str) -> Result<Name> {
    let refs = project.open_git(app)?.read_refs()?;
    let branch_prefix = app.config.workspace.branch_prefix.to_string();
    let mut used_names: HashSet<String> = refs
        .iter_branch_names()
        .filter_map(|branch| branch.strip_prefix(&branch_prefix)?.split('/').next())
        .map(str::to_lowercase)
        .collect();
    let workspace_names = Workspace::list_for_project(app, project)?.into_iter().map(|workspace| workspace.name);
    let agent_names = Agent::list_all(app, Some(&project.id))?.into_iter().map(|agent| agent.name);
    let job_names = Job::list_open_jobs(app, &project.id)?.into_iter().map(|job| job.name);
    used_names.extend(workspace_names.chain(agent_names).chain(job_names).map(|name| name.as_str().to_lowercase()));
    Name::from_text_lossy(&stem.to_lowercase())
        .iter_numbered_variants()
        .find(|name| !used_names.contains(name.as_str()))
        .with_context(|| format!("every numbered variant of the name `{stem}` is in use"))
}
