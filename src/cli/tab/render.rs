//! The output that several tab verbs share, and the switch of the user's terminal that follows it.

use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::service::tab::close::TabActivity;
use crate::service::tab::create::{CreateTabResponse, NewTab};
use crate::service::tab::select::{SelectTabResponse, SwitchTarget};
use crate::ui;

/// Prints the tab's JSON, and switches the user's terminal to the tab.
pub fn show_selected_tab(context: &CliContext, response: &SelectTabResponse) -> Result<()> {
    context.print_if_json(&response.tab)?;
    switch_terminal(context, &response.switch_target)
}

/// Prints that a tab was opened, then shows it as [`show_new_tab`] does.
pub fn show_created_tab(context: &CliContext, response: &CreateTabResponse) -> Result<()> {
    ui::print_status(format_args!("Opened tab `{}` in `{}`", response.tab_name, response.workspace_name));
    show_new_tab(context, &response.new_tab)
}

/// Prints the tab's JSON, and switches the user's terminal to the tab if it was selected.
pub fn show_new_tab(context: &CliContext, new_tab: &NewTab) -> Result<()> {
    context.print_if_json(&new_tab.summary)?;
    match &new_tab.switch_target {
        Some(target) => switch_terminal(context, target),
        None => Ok(()),
    }
}

/// Describes `activity` in one sentence, for a confirmation prompt.
pub fn describe_activity(activity: &TabActivity) -> String {
    match activity {
        TabActivity::Agent { state_description } => format!("Its agent is {state_description}."),
        TabActivity::Program => "A program is running in it.".into(),
    }
}

fn switch_terminal(context: &CliContext, target: &SwitchTarget) -> Result<()> {
    if context.can_switch_client() { target.tmux.switch_or_attach(target.pane.as_str()) } else { Ok(()) }
}
