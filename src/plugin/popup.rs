//! Performs an action in a popup: reads any input that it needs, then runs the command that the user would type.

use regex::bytes::Regex;
use strum::VariantArray;

use crate::common::error::{ErrorKind, Result};
use crate::context::app::AppContext;
use crate::plugin::action::PluginAction;
use crate::plugin::immediate::perform_immediate_action;
use crate::plugin::menu::{MenuItem, pick_item};
use crate::plugin::origin::Origin;
use crate::plugin::output::{capture_colored_output, show_command_output, show_message, show_text};
use crate::plugin::terminal::wait_for_key;
use crate::plugin::{dialogs, file_pickers, workspace_pickers};
use crate::ui;

/// The terminal width below which `inspan status` truncates the commands in its table.
const MIN_STATUS_COLUMNS: u16 = 110;

/// Performs `action` on the popup's terminal. The popup closes when this returns.
pub fn perform_popup_action(app: &AppContext, origin: &Origin, action: PluginAction) -> Result<()> {
    match action {
        PluginAction::Menu => match pick_action()? {
            Some(action) => perform_popup_action(app, origin, action),
            None => Ok(()),
        },
        PluginAction::Next | PluginAction::NewShell | PluginAction::CopyTranscript | PluginAction::SaveTranscript => {
            match perform_immediate_action(app, origin, action)? {
                Some(message) => show_message(&message),
                None => Ok(()),
            }
        }
        PluginAction::Switch => workspace_pickers::switch_workspace(app, origin),
        PluginAction::BringBack => workspace_pickers::restore_workspace(app, origin),
        PluginAction::NewWorkspace => dialogs::create_workspace(app, origin),
        PluginAction::NewAgent => dialogs::start_agent(app, origin),
        PluginAction::Commit => dialogs::commit_changes(app, origin),
        PluginAction::OpenFile => file_pickers::open_workspace_file(app, origin),
        PluginAction::OpenTranscript => file_pickers::open_transcript(app),
        PluginAction::Events => show_events(origin),
        PluginAction::Diff => show_command_output(origin.build_command(&["workspace", "diff", "."])?),
        PluginAction::Show => show_command_output(origin.build_command(&["workspace", "show", "."])?),
        PluginAction::Logs => {
            show_command_output(origin.build_command_with_merged_output(&["workspace", "logs", "."])?)
        }
        // Output to a pipe is not truncated.
        PluginAction::Status if crossterm::terminal::size()?.0 < MIN_STATUS_COLUMNS => {
            show_command_output(origin.build_command_with_merged_output(&["status"])?)
        }
        PluginAction::Status => run_and_pause(origin, &["status"]),
        PluginAction::Board => run_and_pause(origin, &["board"]),
        PluginAction::Merge => run_and_pause(origin, &["workspace", "merge", "."]),
        PluginAction::Shelve => run_and_pause(origin, &["workspace", "shelve", "."]),
        PluginAction::Remove => remove_workspace(origin),
        PluginAction::Run => run_and_pause(origin, &["workspace", "run", "."]),
        PluginAction::StopRun => run_and_pause(origin, &["workspace", "run", ".", "--stop"]),
        PluginAction::Clean => run_and_pause(origin, &["tab", "clean"]),
        PluginAction::CloseTab => run_and_pause_on_error(origin, &["tab", "close", origin.get_tab_selector()]),
        PluginAction::RestartTab => run_and_pause_on_error(origin, &["tab", "restart", origin.get_tab_selector()]),
        PluginAction::Settings => run_and_pause_on_error(origin, &["config", "edit"]),
    }
}

/// Shows the menu of actions. Returns `None` if the user cancels.
fn pick_action() -> Result<Option<PluginAction>> {
    let actions: Vec<PluginAction> =
        PluginAction::VARIANTS.iter().copied().filter(|action| *action != PluginAction::Menu).collect();
    let items: Vec<MenuItem> = actions
        .iter()
        .map(|action| MenuItem { key: Some(action.get_key()), text: action.get_title().into() })
        .collect();
    Ok(pick_item("inspan", &items)?.map(|index| actions[index]))
}

/// Runs an inspan command, and keeps its output on screen until a key is pressed.
fn run_and_pause(origin: &Origin, arguments: &[&str]) -> Result<()> {
    origin.run_command(arguments)?;
    wait_for_key()
}

/// Runs an inspan command. Only if it fails, its output stays on screen until a key is pressed.
fn run_and_pause_on_error(origin: &Origin, arguments: &[&str]) -> Result<()> {
    if origin.run_command(arguments)? { Ok(()) } else { wait_for_key() }
}

/// Shows the latest events, with commit ids abbreviated to fit the popup.
fn show_events(origin: &Origin) -> Result<()> {
    let events = capture_colored_output(origin.build_command(&["events", "--lines", "1000", "--newest-first"])?)?;
    let commit_id_pattern = Regex::new(r"\b([0-9a-f]{10})[0-9a-f]{30,54}\b")?;
    show_text(&commit_id_pattern.replace_all(&events, b"$1"))
}

fn remove_workspace(origin: &Origin) -> Result<()> {
    let status = origin.build_command(&["workspace", "remove", "."])?.run_interactively()?;
    // The child process writes to the terminal, so its exit status is the only result that is available here.
    if status.code() == Some(ErrorKind::Refused as i32) {
        let commit_key = PluginAction::Commit.get_key();
        let merge_key = PluginAction::Merge.get_key();
        let shelve_key = PluginAction::Shelve.get_key();
        ui::print_hint(format_args!(
            "of inspan's keys, {commit_key} commits, {merge_key} merges and {shelve_key} shelves"
        ));
    }
    wait_for_key()
}
