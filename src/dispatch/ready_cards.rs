//! Finds the cards that a dispatcher can start.

use std::cell::RefCell;

use crate::board::{AuditContext, Card, CardId, dependencies, destructive, dispatched, pickup};
use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::dispatch::job::Job;
use crate::dispatch::pull_request::progress::StackAncestor;
use crate::dispatch::pull_request::stack::{StackPlan, can_be_stack_parent, plan_stack};
use crate::dispatch::settings::DispatchSettings;
use crate::project::Project;

/// A card that can start.
pub struct ReadyCard {
    pub card: Card,
    /// The cards that it is to be stacked on, the parent first.
    pub ancestors: Vec<StackAncestor>,
}

/// The result of [`ReadyCardSearch::find_ready_cards`].
#[derive(Default)]
pub struct ReadyCardSearchResult {
    pub cards: Vec<ReadyCard>,
    /// The root of each stack that a card waits for, with the merged card whose work that stack lacks.
    pub required_updates: Vec<(CardId, CardId)>,
}

/// The inputs that determine which cards are ready.
#[derive(PartialEq)]
struct CacheKey {
    /// SQLite's `data_version` of the project's database, which only the writes of other connections change.
    data_version: i64,
    open_job_cards: Vec<CardId>,
    stack_parents: Vec<CardId>,
}

/// Searches a project's board, and skips a search that cannot have a new result.
pub struct ReadyCardSearch<'a> {
    app: &'a AppContext,
    project: &'a Project,
    /// Set if the last search found no ready card. No card becomes ready until this key changes.
    empty_result_key: RefCell<Option<CacheKey>>,
}

impl<'a> ReadyCardSearch<'a> {
    /// Creates a search with an empty cache.
    pub fn new(app: &'a AppContext, project: &'a Project) -> Self {
        Self { app, project, empty_result_key: RefCell::default() }
    }

    /// Discards the cache. Call it after this process has changed a card, which does not change the cache's key.
    pub fn clear_cache(&self) {
        self.empty_result_key.take();
    }

    /// Finds up to `max_count` ready cards. A card that needs the user's approval is tagged instead.
    pub fn find_ready_cards(&self, settings: &DispatchSettings, max_count: usize) -> Result<ReadyCardSearchResult> {
        let Self { app, project, .. } = *self;
        let db = app.open_project_db(&project.id)?;
        let open_jobs = Job::list_open_jobs(app, &project.id)?;
        let parent_jobs = open_jobs.iter().filter(|job| settings.uses_pull_requests && can_be_stack_parent(job));
        let cache_key = CacheKey {
            data_version: db.query_optional_row("PRAGMA data_version", [], |row| row.get(0))?.unwrap_or(0),
            open_job_cards: open_jobs.iter().map(|job| job.card.clone()).collect(),
            stack_parents: parent_jobs.map(|job| job.card.clone()).collect(),
        };
        let mut result = ReadyCardSearchResult::default();
        if self.empty_result_key.borrow().as_ref() == Some(&cache_key) {
            return Ok(result);
        }
        let has_open_job = |card: &CardId| cache_key.open_job_cards.contains(card);
        let is_assigned = |card: &CardId, owner: &Name| is_assigned_by_dispatch(app, &project.id, card, owner);
        for card in pickup::list_ready_cards(&db, &cache_key.stack_parents, is_assigned)? {
            let card = card?;
            // A card also waits for the jobs of its dependencies, because an agent can close a card before its merge.
            let mut blockers = dependencies::list_card_blockers(&db, &card)?;
            blockers.extend(card.depends_on.iter().filter(|id| has_open_job(id)).cloned());
            if has_open_job(&card.id) || !blockers.iter().all(|id| cache_key.stack_parents.contains(id)) {
                continue;
            }
            let ancestors = match plan_stack(app, project, &card, &blockers, &open_jobs)? {
                StackPlan::Start(ancestors) if self.can_start_on(&card, &blockers)? => ancestors,
                StackPlan::UpdateRoot { root, dependency } => {
                    result.required_updates.push((root, dependency));
                    continue;
                }
                StackPlan::Start(_) | StackPlan::Wait => continue,
            };
            if destructive::needs_approval(&db, &card)? {
                let audit_context = AuditContext::from_watchdog(Time::now());
                dispatched::block_until_approved(&db, &card.id, destructive::UNAPPROVED_REASON, &audit_context)?;
                continue;
            }
            result.cards.push(ReadyCard { card, ancestors });
            if result.cards.len() >= max_count {
                break;
            }
        }
        self.empty_result_key.replace(result.cards.is_empty().then_some(cache_key));
        Ok(result)
    }

    /// Returns `false` if `card` continues in a workspace that is not stacked on all of `blockers`.
    fn can_start_on(&self, card: &Card, blockers: &[CardId]) -> Result<bool> {
        let previous_job = Job::find_by_card(self.app, &self.project.id, &card.id)?;
        let Some(previous_job) = previous_job.filter(|job| should_reuse_workspace(card, job)) else { return Ok(true) };
        let ancestors = previous_job.pull_request.map(|progress| progress.ancestors).unwrap_or_default();
        Ok(blockers.iter().all(|blocker| ancestors.iter().any(|ancestor| ancestor.card == *blocker)))
    }
}

/// Returns whether `card` still refers to `previous_job`, so that its next attempt continues in that workspace.
pub fn should_reuse_workspace(card: &Card, previous_job: &Job) -> bool {
    card.owner.is_some() || card.workspace.as_ref() == Some(previous_job.get_workspace_name())
}

/// Returns whether `owner` is the agent to which dispatch assigned `card`.
pub fn is_assigned_by_dispatch(app: &AppContext, project: &ProjectId, card: &CardId, owner: &Name) -> bool {
    matches!(Job::find_by_card(app, project, card), Ok(Some(job)) if job.name == *owner)
}
