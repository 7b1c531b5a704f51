//! Counts the mail and the cards that the tmux status line shows.

use crate::board::list::compute_card_counts;
use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::mail::{Address, inbox};
use crate::watchdog::badges::StatusCounts;

/// Sums the counts of `projects`. A project whose database cannot be read is skipped.
pub fn compute_status_counts<'a>(app: &AppContext, projects: impl Iterator<Item = &'a ProjectId>) -> StatusCounts {
    let mut totals = StatusCounts::new();
    for project in projects {
        let Ok(counts) = compute_project_counts(app, project) else { continue };
        for (name, count) in counts {
            *totals.entry(name.into()).or_default() += count;
        }
    }
    totals
}

fn compute_project_counts(app: &AppContext, project: &ProjectId) -> Result<[(&'static str, usize); 5]> {
    let db = app.open_project_db(project)?;
    let unread_count = inbox::summarize_unread_messages(&db, &Address::from_user())?.map_or(0, |(count, _)| count);
    let card_counts = compute_card_counts(&db, Time::now())?;
    Ok([
        ("mail", unread_count),
        ("needs_you", card_counts.needs_you_count),
        ("todo", card_counts.todo_count),
        ("doing", card_counts.doing_count),
        ("review", card_counts.review_count),
    ])
}
