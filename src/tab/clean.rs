//! Finds and closes stale panes. Panes of the user, or of an inspan with another state directory, are never affected.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use crate::common::error::Result;
use crate::common::sql::StoredPath;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::process::{table, terminate};
use crate::tab::launch::get_launch_directory;
use crate::tab::pane_options::{NAME_OPTION, STORE_OPTION, compute_store_id};
use crate::tab::{Tab, TabKind, close};
use crate::tmux::Tmux;
use crate::tmux::pane_state::Pane;

/// The age at which a launch file is abandoned. A launch consumes its file well within this time.
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(60);
/// A younger pane without a record is not stale, because its record may be about to be written.
const RECORD_GRACE_PERIOD_MILLISECONDS: i64 = 3000;

/// A pane that inspan launched, and whose program has exited or has no record.
pub struct StalePane {
    pub tmux: Tmux,
    pub pane: Pane,
    /// The tab's name at launch.
    pub name: String,
    /// `None` if the pane has no record.
    pub kind: Option<TabKind>,
}

/// Lists the stale panes on the current server and on every server that a record names.
pub fn list_stale_panes(app: &AppContext) -> Result<Vec<StalePane>> {
    let recorded_sockets =
        app.state_db.query_rows("SELECT DISTINCT socket FROM tabs", [], |row| Ok(row.get::<_, StoredPath>(0)?.0))?;
    let mut sockets: BTreeSet<PathBuf> = recorded_sockets.into_iter().collect();
    sockets.insert(app.get_tmux()?.get_socket().to_owned());
    let mut stale_panes = Vec::new();
    for socket in sockets {
        stale_panes.append(&mut list_stale_panes_on_server(app, &app.get_tmux_at_socket(&socket)?)?);
    }
    Ok(stale_panes)
}

fn list_stale_panes_on_server(app: &AppContext, tmux: &Tmux) -> Result<Vec<StalePane>> {
    let own_store_id = compute_store_id(app);
    let store_ids = tmux.list_pane_option_values(STORE_OPTION)?;
    let names = tmux.list_pane_option_values(NAME_OPTION)?;
    let mut stale_panes: Vec<StalePane> = Vec::new();
    for pane in tmux.list_panes()? {
        let Some(token) = &pane.token else { continue };
        let is_own_pane = store_ids.iter().any(|(id, store_id)| *id == pane.id && *store_id == own_store_id);
        // tmux lists a pane once for each session that has its window.
        if !is_own_pane || stale_panes.iter().any(|stale| stale.pane.id == pane.id) {
            continue;
        }
        let kind = Tab::find_by_token(app, token)?.map(|tab| tab.kind);
        if pane.exit.is_some() || (kind.is_none() && !is_in_grace_period(&pane)) {
            let name = names.iter().find(|(id, _)| *id == pane.id).map(|(_, name)| name.clone()).unwrap_or_default();
            stale_panes.push(StalePane { tmux: tmux.clone(), pane, name, kind });
        }
    }
    Ok(stale_panes)
}

fn is_in_grace_period(pane: &Pane) -> bool {
    table::was_started_after(pane.pid, Time(Time::now().0 - RECORD_GRACE_PERIOD_MILLISECONDS))
}

/// Closes `stale_panes`, then deletes the records of exited shells and viewers, and abandoned launch files.
pub fn close_stale_panes(app: &AppContext, stale_panes: &[StalePane]) -> Result<()> {
    for StalePane { tmux, pane, .. } in stale_panes {
        close::relocate_clients(app, tmux, &tmux.list_panes()?, &[pane], None)?;
        if pane.exit.is_none() {
            terminate::terminate_process_trees([pane.pid].into(), None)?;
        }
        tmux.close_panes(&[pane])?;
    }
    delete_closed_tab_records(app)?;
    delete_abandoned_launch_files(app)
}

/// Keeps the records of agents and scripts, which give their exit state and identify their orphaned processes.
fn delete_closed_tab_records(app: &AppContext) -> Result<()> {
    let sql = format!("SELECT {} FROM tabs WHERE kind IN (?, ?)", Tab::COLUMNS);
    let tabs = app.state_db.query_rows(&sql, [TabKind::Shell, TabKind::Viewer], |row| Tab::from_row(row, 0))?;
    app.state_db
        .run_transaction(|| tabs.iter().filter(|tab| !tab.is_running()).try_for_each(|tab| tab.delete_record(app)))
}

/// Deletes the launch files whose launcher never ran. Each holds an environment, which can contain secrets.
fn delete_abandoned_launch_files(app: &AppContext) -> Result<()> {
    let Ok(entries) = get_launch_directory(&app.directories).read_dir() else { return Ok(()) };
    for entry in entries.flatten() {
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LAUNCH_TIMEOUT) {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
