//! Archives stale captured cards, and starts the checks of cards in review.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use crate::board::{CardId, capture};
use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::{Caller, get_watchdog_name};
use crate::context::worker::WorkerCommand;
use crate::project::Project;
use crate::service::board::check;
use crate::service::context::RequestContext;

/// The minimum delay before a check that recorded no result, such as a refused one, is started again.
const CHECK_RETRY_DELAY: Duration = Duration::from_secs(300);

/// The state that board maintenance keeps between runs.
#[derive(Default)]
pub struct BoardMaintenance {
    check_start_times: HashMap<(ProjectId, CardId), Instant>,
}

impl BoardMaintenance {
    /// Maintains one project's board. Call it after the project's database changes, and periodically.
    pub fn run_maintenance(&mut self, app: &AppContext, project_id: &ProjectId) -> Result<()> {
        let db = app.open_project_db(project_id)?;
        capture::archive_stale_captured_cards(&db, Time::now())?;
        if app.config.board.check_on_review {
            self.start_pending_checks(app, &Project::load_by_id(app, project_id)?)?;
        }
        Ok(())
    }

    fn start_pending_checks(&mut self, app: &AppContext, project: &Project) -> Result<()> {
        self.check_start_times.retain(|_, started_at| started_at.elapsed() < CHECK_RETRY_DELAY);
        let context = RequestContext::from_project(app, project, Caller::from_name(get_watchdog_name()))?;
        let pending_cards = check::list_cards_pending_check(&context)?;
        self.check_start_times
            .retain(|(project_id, card), _| *project_id != project.id || pending_cards.contains(card));
        for card in pending_cards {
            if let Entry::Vacant(entry) = self.check_start_times.entry((project.id.clone(), card.clone())) {
                entry.insert(Instant::now());
                WorkerCommand::CheckCard { project: &project.name, card: card.as_str() }.spawn_detached()?;
            }
        }
        Ok(())
    }
}
