//! One poll of a project's pull requests. An error for one pull request does not delay the others.

use std::collections::HashMap;

use crate::common::error::{Error, Result};
use crate::common::id::WorkspaceId;
use crate::common::lock::FileLock;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::context::watchdog_process;
use crate::forge::interface::is_transient_error;
use crate::project::Project;
use crate::pull_request::feedback::schedule::{list_unprocessed_workspaces, record_poll_result};
use crate::pull_request::feedback::unpushed::count_unpushed_by_workspace;
use crate::pull_request::feedback::watch::{MissingRecipient, PullRequestWatch};
use crate::pull_request::merge::complete_requested_merge;
use crate::pull_request::record::PullRequestRecord;
use crate::pull_request::refresh::refresh_pull_requests;
use crate::service::pull_request::feedback::collect::collect_feedback;
use crate::service::pull_request::feedback::deliver::deliver_to_agent;
use crate::workspace::{Workspace, WorkspacePhase};

/// A poll in progress. Call its methods in the order in which they are declared.
pub struct PullRequestPoll<'a> {
    app: &'a AppContext,
    project: &'a Project,
    _poll_lock: FileLock,
    started_at: Time,
    /// The pull requests that were merged or closed when the query ended, and that no earlier poll has processed.
    ended_records: Vec<PullRequestRecord>,
    first_error: Option<Error>,
    should_back_off: bool,
}

impl<'a> PullRequestPoll<'a> {
    /// Begins a poll, or returns `None` if another process is polling `project`.
    pub fn try_begin(app: &'a AppContext, project: &'a Project) -> Result<Option<Self>> {
        Ok(LockKey::PullRequestPoll(&project.id).try_acquire_lock(app)?.map(|_poll_lock| Self {
            app,
            project,
            _poll_lock,
            started_at: Time::now(),
            ended_records: Vec::new(),
            first_error: None,
            should_back_off: false,
        }))
    }

    /// Refreshes the open pull requests in one batch, stores their feedback, and completes the requested merges.
    pub fn query_forge(&mut self) {
        if let Err(error) = refresh_pull_requests(self.app, self.project) {
            self.should_back_off = true;
            self.record_error(error);
        }
        if let Err(error) = self.process_open_records().and_then(|()| self.load_ended_records()) {
            self.record_error(error);
        }
    }

    fn process_open_records(&mut self) -> Result<()> {
        let app = self.app;
        let open_records = self.list_open_records()?;
        let workspaces: Vec<&Workspace> = open_records.iter().map(|(workspace, _)| workspace).collect();
        let unpushed_counts = count_unpushed_by_workspace(app, self.project, &workspaces).unwrap_or_default();
        let is_paused = watchdog_process::load_watchdog_flags(app)?.paused;
        let mut is_forge_available = true;
        for (workspace, record) in open_records.iter().filter(|(_, record)| record.get_known_status().is_some()) {
            if !is_forge_available {
                break;
            }
            let result = collect_feedback(app, workspace, record).and_then(|()| {
                let unpushed_count = unpushed_counts.get(&workspace.id).map(|count| *count as u32);
                app.state_db.run_transaction(|| {
                    PullRequestWatch::record_poll(app, &workspace.id, &record.status, self.started_at, unpushed_count)
                })?;
                if record.requested_merge.is_some() && !is_paused {
                    complete_requested_merge(app, workspace, record)?;
                }
                Ok(())
            });
            if let Err(error) = result {
                is_forge_available = !is_transient_error(&error);
                self.should_back_off |= !is_forge_available;
                self.record_error(error);
            }
        }
        Ok(())
    }

    fn load_ended_records(&mut self) -> Result<()> {
        for workspace in list_unprocessed_workspaces(self.app, &self.project.id)? {
            let record = PullRequestRecord::find_for_workspace(self.app, &workspace)?;
            self.ended_records.extend(record.filter(|record| !record.is_open()));
        }
        Ok(())
    }

    /// Sends the pending feedback to the agents, except in `job_workspaces`, where dispatch sends it.
    pub fn deliver_feedback(&mut self, job_workspaces: &HashMap<WorkspaceId, Option<MissingRecipient>>) -> Result<()> {
        let app = self.app;
        let is_paused = watchdog_process::load_watchdog_flags(app)?.paused;
        for (workspace, record) in self.list_open_records()? {
            let Some(watch) = PullRequestWatch::find_by_workspace(app, &workspace.id)? else { continue };
            let result = match job_workspaces.get(&workspace.id) {
                Some(missing_recipient) => watch.update_missing_recipient(app, *missing_recipient),
                // A push has outdated the stored failures, and the forge has not answered since.
                None if watch.status.head_commit != record.status.head_commit => Ok(()),
                None if is_paused || workspace.phase != WorkspacePhase::Live => Ok(()),
                None => deliver_to_agent(app, &workspace, &watch),
            };
            if let Err(error) = result {
                self.record_error(error);
            }
        }
        Ok(())
    }

    /// Stores the result for the schedule. Unless `processing_result` is an error, ended pull requests need no more polls.
    pub fn finish_poll(mut self, processing_result: Result<()>) -> Result<()> {
        match processing_result {
            Ok(()) => {
                for record in &self.ended_records {
                    PullRequestWatch::record_poll(self.app, &record.workspace, &record.status, self.started_at, None)?;
                }
            }
            Err(error) => self.record_error(error),
        }
        let message = self.first_error.map(|error| format!("{error:#}"));
        record_poll_result(self.app, &self.project.id, message.as_deref(), self.should_back_off)
    }

    fn list_open_records(&self) -> Result<Vec<(Workspace, PullRequestRecord)>> {
        let records = PullRequestRecord::list_for_project(self.app, &self.project.id)?;
        let load_workspace =
            |record: PullRequestRecord| Ok((Workspace::load_by_id(self.app, self.project, &record.workspace)?, record));
        records.into_iter().filter(PullRequestRecord::is_open).map(load_workspace).collect()
    }

    fn record_error(&mut self, error: Error) {
        log::warn!("cannot poll the pull requests of {}: {error:#}", self.project.name);
        self.first_error.get_or_insert(error);
    }
}
