//! The review of a checked commit by a second agent, in its own workspace, and the step of `EvaluatingReview`.

use crate::board::Card;
use crate::board::log::{CardLogEntry, read_card_log};
use crate::common::error::{Context, Result};
use crate::common::name::Name;
use crate::common::text::format_excerpt;
use crate::dispatch::job::{ActiveReview, PromptState};
use crate::dispatch::settings::DispatchSettings;
use crate::dispatch::state_machine::JobEvent;
use crate::dispatch::steps::runner::StepRunner;
use crate::dispatch::{decide, dispatcher, prompts};
use crate::git::refs::CommitId;

/// The minimum number of hexadecimal digits with which a verdict must name its commit.
const MIN_COMMIT_PREFIX_LENGTH: usize = 7;

impl StepRunner<'_> {
    /// Makes a new reviewer the active agent.
    pub(super) fn begin_review(&mut self) -> Result<JobEvent> {
        let agent = dispatcher::find_unused_name(self.app, self.project, &format!("{}-review", self.job.name))?;
        let initial_log_length = read_card_log(self.db, &self.job.card)?.len();
        self.job.review = Some(ActiveReview { agent, initial_log_length });
        self.job.prompt_state = PromptState::default();
        Ok(JobEvent::ReviewRequested)
    }

    /// Reads the reviewer's verdict from the card log. A reviewer without a verdict gets one reminder.
    pub(super) fn evaluate_review(&mut self, settings: &DispatchSettings, card: &Card) -> Result<JobEvent> {
        let review = self.job.review.clone().context("the job has no active review")?;
        let commit = self.job.checked_commit.clone().context("the job has no checked commit")?;
        let log = read_card_log(self.db, &card.id)?;
        let new_entries = log.get(review.initial_log_length..).unwrap_or_default();
        match find_review_verdict(new_entries, &review.agent, &commit) {
            None if self.job.prompt_state.follow_up_text.is_some() => {
                Ok(JobEvent::Escalated("its reviewer gave no verdict, even after a reminder".into()))
            }
            None => {
                let reminder = prompts::format_missing_verdict_prompt(&card.id, &commit);
                self.job.prompt_state = PromptState::from_follow_up(reminder);
                Ok(JobEvent::VerdictMissing)
            }
            Some(ReviewVerdict::Approved) => {
                self.end_review()?;
                self.job.evidence.push(format!("approved at {} by {}", commit.as_abbreviated(), review.agent));
                self.accept_work(settings, card)
            }
            Some(ReviewVerdict::Rejected(explanation)) => {
                self.job.is_task_complete = false;
                self.end_review()?;
                let reason = format!("its reviewer rejected it: {}", format_excerpt(&explanation, 200));
                let prompt = prompts::format_rejection_prompt(&commit, &explanation);
                Ok(decide::request_rework(&mut self.job, reason, prompt))
            }
        }
    }

    /// Ends the active review, if any, and moves the reviewer's workspace to the trash with any changes in it.
    pub(super) fn end_review(&mut self) -> Result<()> {
        let Some(ActiveReview { agent, .. }) = self.job.review.clone() else { return Ok(()) };
        self.save_job()?; // the reviewer's tokens cannot be counted after the removal
        if let Some(workspace) = self.find_workspace(&agent)? {
            self.remove_job_workspace(&workspace, true)?;
        }
        self.job.launches.remove(&agent);
        self.job.review = None;
        Ok(())
    }
}

#[derive(Debug, PartialEq, Eq)]
enum ReviewVerdict {
    Approved,
    /// Rejected, with the reviewer's explanation.
    Rejected(String),
}

/// Returns the last verdict of `reviewer` on `commit` in `entries`.
fn find_review_verdict(entries: &[CardLogEntry], reviewer: &Name, commit: &CommitId) -> Option<ReviewVerdict> {
    entries
        .iter()
        .rev()
        .filter(|entry| entry.by == *reviewer)
        .find_map(|entry| parse_verdict(entry.as_status_update()?, commit))
}

/// Parses `approve COMMIT` or `reject COMMIT: EXPLANATION`. Returns `None` unless `COMMIT` is a prefix of `commit`.
fn parse_verdict(status_update: &str, commit: &CommitId) -> Option<ReviewVerdict> {
    let (keyword, arguments) = status_update.split_once(' ')?;
    let prefix_length = arguments.bytes().take_while(u8::is_ascii_hexdigit).count();
    let (commit_prefix, explanation) = arguments.split_at(prefix_length);
    if prefix_length < MIN_COMMIT_PREFIX_LENGTH || !commit.as_str().starts_with(commit_prefix) {
        return None;
    }
    match keyword.to_lowercase().as_str() {
        "approve" | "approved" => Some(ReviewVerdict::Approved),
        "reject" | "rejected" => Some(ReviewVerdict::Rejected(explanation.trim_start_matches([':', ' ', '\n']).into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::time::Time;

    /// Finds the verdict of `reviewer` on commit `abab…` in `updates`, which are pairs of an author and a text.
    fn find_verdict_in_updates(updates: &[(&str, &str)]) -> Option<ReviewVerdict> {
        let build_entry = |(author, text): &(&str, &str)| CardLogEntry {
            at: Time(0),
            by: author.parse().unwrap(),
            text: format!("update: {text}"),
        };
        let entries: Vec<CardLogEntry> = updates.iter().map(build_entry).collect();
        find_review_verdict(&entries, &"reviewer".parse().unwrap(), &"ab".repeat(20).parse().unwrap())
    }

    #[test]
    fn find_review_verdict_with_other_author_or_commit_returns_none() {
        let updates = [("card-1", "approve abababab"), ("reviewer", "approve cdcdcdcd"), ("reviewer", "approve it")];
        assert_eq!(find_verdict_in_updates(&updates), None);
    }

    #[test]
    fn find_review_verdict_with_later_unrelated_update_returns_approval() {
        let updates = [("reviewer", "Approve abababab."), ("reviewer", "done")];
        assert_eq!(find_verdict_in_updates(&updates), Some(ReviewVerdict::Approved));
    }

    #[test]
    fn find_review_verdict_with_two_verdicts_returns_last() {
        let updates = [("reviewer", "approve abababab"), ("reviewer", "reject abababab: no tests")];
        assert_eq!(find_verdict_in_updates(&updates), Some(ReviewVerdict::Rejected("no tests".into())));
    }
}
