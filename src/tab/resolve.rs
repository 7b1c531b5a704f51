//! Resolves a name, a window index or a tmux id to one of a workspace's tabs.

use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::suggest::build_not_found_error;
use crate::common::text::format_list;
use crate::tab::listing::OpenTab;
use crate::tmux::PaneId;

define_error_codes! {
    /// No tab has the given name.
    TAB_NOT_FOUND: Failed,
    /// Several tabs have the given name.
    TAB_NAME_AMBIGUOUS: Failed,
    /// No tab was named, and the workspace has no current tab.
    TAB_NONE_OPEN: Failed,
}

const LIST_TABS_HINT: &str = "see them with `inspan tab list`";
const MAX_LISTED_PANES: usize = 10;

/// Resolves `selector` as a window name or tmux id, else as a name at launch, else as a window index.
pub fn resolve_tab<'a>(tabs: &'a [OpenTab], selector: &str) -> Result<&'a OpenTab> {
    let predicates: [fn(&OpenTab, &str) -> bool; _] = [
        |tab, selector| {
            tab.name.eq_ignore_ascii_case(selector)
                || tab.pane.id.as_str() == selector
                || tab.pane.window.as_str() == selector
        },
        |tab, selector| tab.record.as_ref().is_some_and(|record| record.name.matches_ignore_case(selector)),
        |tab, selector| !tab.is_detached && tab.index.to_string() == selector,
    ];
    for is_match in predicates {
        let matching_tabs: Vec<&OpenTab> = tabs.iter().filter(|tab| is_match(tab, selector)).collect();
        match matching_tabs[..] {
            [] => {}
            [tab] => return Ok(tab),
            _ => return Err(build_ambiguous_name_error(selector, &matching_tabs)),
        }
    }
    let names = tabs.iter().map(|tab| tab.name.as_str());
    Err(build_not_found_error(TAB_NOT_FOUND, "tab", selector, names).with_hint(LIST_TABS_HINT).into())
}

/// Returns the tab that contains `caller_pane`, or else the session's current tab.
pub fn resolve_current_tab<'a>(tabs: &'a [OpenTab], caller_pane: Option<&PaneId>) -> Result<&'a OpenTab> {
    tabs.iter()
        .find(|tab| tab.is_caller_pane(&tab.pane, caller_pane))
        .or_else(|| tabs.iter().find(|tab| tab.has_caller_in_split(caller_pane)))
        .or_else(|| tabs.iter().find(|tab| tab.is_active))
        .ok_or_else(build_no_open_tab_error)
}

/// Builds the error for a workspace that has no current tab.
pub fn build_no_open_tab_error() -> Error {
    Diagnostic::new(TAB_NONE_OPEN, "the workspace has no open tab").with_hint(LIST_TABS_HINT).into()
}

fn build_ambiguous_name_error(selector: &str, matching_tabs: &[&OpenTab]) -> Error {
    let pane_ids: Vec<_> = matching_tabs.iter().map(|tab| &tab.pane.id).collect();
    let pane_list = format_list(&pane_ids, MAX_LISTED_PANES);
    let message = format!("several tabs match `{selector}`; select one by its pane id: {pane_list}");
    Diagnostic::new(TAB_NAME_AMBIGUOUS, message).with_hint(LIST_TABS_HINT).into()
}
