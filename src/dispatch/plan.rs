//! Predicts what dispatch would do with each card, assuming that every job succeeds.

use std::collections::HashMap;

use serde::Serialize;

use crate::board::{Card, CardId, CardStatus, dependencies, destructive, eligibility};
use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::text::format_list;
use crate::context::app::AppContext;
use crate::db::ProjectDb;
use crate::dispatch::job::Job;
use crate::dispatch::manual_merge;
use crate::dispatch::ready_cards::is_assigned_by_dispatch;
use crate::dispatch::reported_state::ReportedState;
use crate::dispatch::settings::DispatchSettings;
use crate::project::Project;

/// One row of a plan.
#[derive(Debug, Serialize)]
pub struct PlannedCard {
    pub id: CardId,
    pub title: String,
    /// 1 for a card that can start now, 2 for one that waits only for those, and so on. `None` if it would not start.
    pub wave: Option<usize>,
    /// The reason that the card waits or would not start, or a warning. It can be empty.
    pub note: String,
}

/// The unresolved dependencies of the cards that can start later. An index refers to the list of planned cards.
#[derive(Default)]
struct DependencyGraph {
    dependents_by_blocker: HashMap<CardId, Vec<usize>>,
    blocker_counts_by_index: HashMap<usize, usize>,
}

impl DependencyGraph {
    fn add_card(&mut self, index: usize, blockers: &[CardId]) {
        self.blocker_counts_by_index.insert(index, blockers.len());
        for blocker in blockers {
            self.dependents_by_blocker.entry(blocker.clone()).or_default().push(index);
        }
    }

    /// Assigns each card to the wave after that of its last blocker, starting from the cards in wave 1.
    fn assign_waves(mut self, cards: &mut [PlannedCard]) {
        let mut wave = 1;
        let mut wave_indices: Vec<usize> = (0..cards.len()).filter(|&index| cards[index].wave.is_some()).collect();
        while !wave_indices.is_empty() {
            wave += 1;
            for blocker_index in std::mem::take(&mut wave_indices) {
                for index in self.dependents_by_blocker.remove(&cards[blocker_index].id).unwrap_or_default() {
                    let blocker_count = self.blocker_counts_by_index.entry(index).or_default();
                    *blocker_count -= 1;
                    if *blocker_count == 0 {
                        cards[index].wave = Some(wave);
                        wave_indices.push(index);
                    }
                }
            }
        }
    }
}

/// Lists the cards with open jobs and those in todo, by wave and then by priority.
///
/// A card unblocks another only if the run merges it, or can stack a pull request on it.
pub(super) fn plan_cards(app: &AppContext, project: &Project, settings: &DispatchSettings) -> Result<Vec<PlannedCard>> {
    let closable_cards: Vec<CardId> = manual_merge::list_manually_merged_jobs(app, project)?
        .into_iter()
        .filter(|merged| !merged.needs_confirmation)
        .map(|merged| merged.job.card)
        .collect();
    let db = app.open_project_db(&project.id)?;
    let mut planned_cards: Vec<PlannedCard> =
        Job::list_open_jobs(app, &project.id)?.into_iter().map(|job| plan_open_job(job, settings)).collect();
    let mut todo_cards = Card::list_in_column(&db, &CardStatus::Todo)?;
    todo_cards.retain(|card| planned_cards.iter().all(|planned| planned.id != card.id));
    todo_cards.sort_by_key(Card::get_effective_priority);

    let mut graph = DependencyGraph::default();
    for card in todo_cards {
        let (wave, note) = if closable_cards.contains(&card.id) {
            (None, "its work was merged manually, so it is only closed".into())
        } else if let Some(reason) = find_exclusion_reason(app, &project.id, &db, &card)? {
            (None, reason)
        } else {
            let mut blockers = dependencies::list_blockers(&db, &card.id)?;
            blockers.retain(|blocker| !closable_cards.contains(blocker));
            if settings.merge || settings.uses_pull_requests {
                graph.add_card(planned_cards.len(), &blockers);
            }
            (blockers.is_empty().then_some(1), format_note(&card, &blockers))
        };
        planned_cards.push(PlannedCard { id: card.id, title: card.title, wave, note });
    }
    graph.assign_waves(&mut planned_cards);
    planned_cards.sort_by_key(|card| card.wave.unwrap_or(usize::MAX));
    Ok(planned_cards)
}

fn plan_open_job(job: Job, settings: &DispatchSettings) -> PlannedCard {
    if job.pull_request.is_some() && !settings.uses_pull_requests {
        let note = "it goes through a pull request, so only `--pr` continues it".into();
        return PlannedCard { id: job.card, title: job.title, wave: None, note };
    }
    let note = format!("in progress: {}", ReportedState::from_job(&job));
    PlannedCard { id: job.card, title: job.title, wave: Some(1), note }
}

/// Returns the reason that dispatch would not start `card` even if its dependencies were resolved.
fn find_exclusion_reason(app: &AppContext, project: &ProjectId, db: &ProjectDb, card: &Card) -> Result<Option<String>> {
    if let Some(reason) = eligibility::find_not_ready_reason(card, false) {
        return Ok(Some(reason.into()));
    }
    if let Some(owner) = &card.owner
        && !is_assigned_by_dispatch(app, project, &card.id, owner)
    {
        return Ok(Some(format!("it belongs to `{owner}`")));
    }
    Ok(destructive::needs_approval(db, card)?.then(|| destructive::UNAPPROVED_REASON.into()))
}

fn format_note(card: &Card, blockers: &[CardId]) -> String {
    let mut parts = Vec::new();
    if !blockers.is_empty() {
        parts.push(format!("it waits for {}", format_list(blockers, 5)));
    }
    if destructive::contains_destructive_command(card) {
        parts.push("it names a destructive command".into());
    }
    parts.join("; ")
}
