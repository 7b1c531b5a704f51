//! Detects changes to a card that cancel its job.

use crate::board::log::{CardLogEntry, read_card_log};
use crate::board::{Card, CardStatus, dispatched};
use crate::common::error::Result;
use crate::db::ProjectDb;
use crate::dispatch::job::Job;
use crate::dispatch::state_machine::JobEvent;

/// Loads the card of `job`, and returns the event that cancels the job, if any.
pub fn check_job_cancellation(db: &ProjectDb, job: &Job) -> Result<Option<JobEvent>> {
    let card = dispatched::find_card(db, &job.card)?;
    Ok(detect_cancellation(job, card.as_ref(), || read_card_log(db, &job.card).unwrap_or_default()))
}

/// Returns the event that cancels `job`, if any. `read_log` is called only if `card` has a finished status.
fn detect_cancellation(
    job: &Job,
    card: Option<&Card>,
    read_log: impl FnOnce() -> Vec<CardLogEntry>,
) -> Option<JobEvent> {
    let Some(card) = card.filter(|card| card.archived_at.is_none()) else {
        return Some(JobEvent::CardWithdrawn("the card was archived or deleted".into()));
    };
    if card.get_agent_owner() != Some(&job.name) || card.workspace.as_ref() != Some(job.get_workspace_name()) {
        return Some(JobEvent::CardWithdrawn("the card was reassigned".into()));
    }
    let was_moved_by_own_agent = || {
        let last_move = read_log().into_iter().rfind(|entry| entry.is_move_to(&card.status));
        last_move.is_some_and(|entry| entry.by == job.name || entry.by == *job.get_active_agent_name())
    };
    match &card.status {
        CardStatus::Doing | CardStatus::Review => None,
        CardStatus::Todo => Some(JobEvent::Escalated("the card was moved back to todo".into())),
        // If an agent closes its own card, the work still has to be checked and merged.
        status if status.is_finished() && was_moved_by_own_agent() => None,
        status => Some(JobEvent::CardWithdrawn(format!("the card was moved to {status}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::time::Time;
    use crate::dispatch::job::create_test_job;

    #[test]
    fn detect_cancellation_after_user_closes_card_ignores_agent_entries_that_are_not_moves() {
        let job = create_test_job([JobEvent::CardClaimed, JobEvent::AgentPrompted]);
        let card = Card {
            status: CardStatus::Done,
            owner: Some(job.name.clone()),
            workspace: Some(job.name.clone()),
            ..Card::default()
        };
        let build_entry =
            |author: &str, text: &str| CardLogEntry { at: Time(0), by: author.parse().unwrap(), text: text.into() };
        for (text, is_cancelled) in
            [("update: doing -> done", true), ("title: a -> done", true), ("doing -> done; forced by card-1", false)]
        {
            let read_log =
                || vec![build_entry("human", "doing -> done; gate acknowledged"), build_entry("card-1", text)];
            assert_eq!(detect_cancellation(&job, Some(&card), read_log).is_some(), is_cancelled, "{text}");
        }
    }
}
