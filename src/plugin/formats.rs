//! The tmux formats that draw badges. tmux expands them from options alone, so a redraw starts no process.
//!
//! Each is used as `#{T:@name}`, which expands `%s` to the current time. After the expiry time that the watchdog last
//! wrote, badges are drawn as stale.

use crate::watchdog::badges::{COUNT_OPTION_PREFIX, FRESH_UNTIL_OPTION, PULL_REQUEST_OPTION, STATE_OPTION};
use crate::watchdog::observed_state::Badge;

/// Holds the format of the summary of all agents.
pub const FLEET_OPTION: &str = "@inspan_fleet";
/// Holds the format of a window's badge.
pub const WINDOW_BADGE_OPTION: &str = "@inspan_window_badge";
/// Holds the format of a session's badge.
const WORKSPACE_BADGE_OPTION: &str = "@inspan_workspace_badge";

/// Each badge with its default symbol and style, most urgent first.
///
/// Reverse video is legible in any theme, and the symbols need neither colour nor a special font.
const BADGE_STYLES: [(Badge, &str, &str); 8] = [
    (Badge::Waiting, "(!)", "reverse,bold"),
    (Badge::Crashed, "(x)", "reverse,bold"),
    (Badge::Alert, "(!!)", "reverse"),
    (Badge::Done, "(ok)", "bold"),
    (Badge::Unknown, "(?)", "none"),
    (Badge::Working, "(..)", "none"),
    (Badge::Idle, "", "none"),
    (Badge::Exited, "(-)", "none"),
];

/// The option suffix and the label of each count in the summary that is not a count of agents.
const NON_AGENT_COUNT_LABELS: [(&str, &str); 13] = [
    ("conflicts", "will conflict"),
    ("mail", "mail"),
    ("needs_you", "for you"),
    ("todo", "todo"),
    ("doing", "doing"),
    ("review", "in review"),
    ("pr_failed", "PR failed"),
    ("pr_changes", "PR to change"),
    ("pr_unknown", "PR unknown"),
    ("pr_unpushed", "PR unpushed"),
    ("pr_pending", "PR pending"),
    ("pr_passed", "PR passed"),
    ("pr_approved", "PR approved"),
];

/// Returns the default symbol of `badge`.
pub fn get_badge_symbol(badge: Badge) -> &'static str {
    BADGE_STYLES.iter().find(|(candidate, ..)| *candidate == badge).map_or("", |(_, symbol, _)| symbol)
}

/// Lists the names and default values of the options that the user can override.
pub fn list_default_options() -> Vec<(String, String)> {
    let build_options = |(badge, symbol, style): (Badge, &str, &str)| {
        [(format!("@inspan_badge_{badge}"), symbol.into()), (format!("@inspan_style_{badge}"), style.into())]
    };
    BADGE_STYLES.into_iter().flat_map(build_options).collect()
}

/// Builds the names and values of the options that hold the formats.
pub fn build_format_options() -> [(&'static str, String); 3] {
    let window_states = format!("#{{P:#{{{STATE_OPTION}}}}}");
    let session_states = format!("#{{W:{window_states}}}");
    let server_states = format!("#{{S:{session_states}}}");
    [
        (FLEET_OPTION, build_fleet_format(&server_states)),
        (WINDOW_BADGE_OPTION, build_badge_format(&window_states) + &build_pull_request_format()),
        (WORKSPACE_BADGE_OPTION, build_badge_format(&session_states)),
    ]
}

fn format_conditional(condition: &str, if_true: &str, if_false: &str) -> String {
    format!("#{{?{condition},{if_true},{if_false}}}")
}

fn format_if_fresh(if_fresh: &str, if_stale: &str) -> String {
    format_conditional(&format!("#{{<:%s,#{{{FRESH_UNTIL_OPTION}}}}}"), if_fresh, if_stale)
}

fn format_if_any_state(badge: Badge, states: &str, if_present: &str, if_absent: &str) -> String {
    format_conditional(&format!("#{{m:*{badge}*,{states}}}"), if_present, if_absent)
}

fn apply_badge_style(badge: Badge, text: &str) -> String {
    format!("#[push-default]#[#{{@inspan_style_{badge}}}]{text}#[default]#[pop-default]")
}

fn format_badge(badge: Badge) -> String {
    apply_badge_style(badge, &format!("#{{@inspan_badge_{badge}}}"))
}

/// Builds a format that draws the first of `badges` that occurs in `states`, or else `fallback`.
fn format_first_badge(badges: &[Badge], states: &str, fallback: String) -> String {
    badges
        .iter()
        .rfold(fallback, |if_absent, &badge| format_if_any_state(badge, states, &format_badge(badge), &if_absent))
}

/// Builds a format that draws the most urgent badge in `states`.
fn build_badge_format(states: &str) -> String {
    let fresh_badge = format_first_badge(&BADGE_STYLES.map(|(badge, ..)| badge), states, String::new());
    // The state of a dead pane cannot change, so its badge stays valid without the watchdog.
    let stale_badge = format_first_badge(&[Badge::Crashed, Badge::Exited], states, format_badge(Badge::Unknown));
    format_conditional(states, &format_if_fresh(&fresh_badge, &stale_badge), "")
}

/// Builds a format that draws the label of the active pane's pull request, unless that may be stale.
fn build_pull_request_format() -> String {
    format_conditional(PULL_REQUEST_OPTION, &format_if_fresh(&format!("[#{{{PULL_REQUEST_OPTION}}}]"), ""), "")
}

/// Builds a format that draws `text` and a space if the count named `count_name` is not zero.
fn format_if_nonzero(count_name: &str, text: &str) -> String {
    format_conditional(&format!("{COUNT_OPTION_PREFIX}{count_name}"), &format!("{text} "), "")
}

fn build_fleet_format(server_states: &str) -> String {
    let mut counts = String::new();
    for (badge, ..) in BADGE_STYLES.into_iter().filter(|(badge, ..)| *badge != Badge::Exited) {
        let text = apply_badge_style(badge, &format!("#{{{COUNT_OPTION_PREFIX}{badge}}} {badge}"));
        counts += &format_if_nonzero(&badge.to_string(), &text);
    }
    for (count_name, label) in NON_AGENT_COUNT_LABELS {
        counts += &format_if_nonzero(count_name, &format!("#{{{COUNT_OPTION_PREFIX}{count_name}}} {label}"));
    }

    let crash_warning = format!("{} ", apply_badge_style(Badge::Crashed, "agent crashed"));
    let watchdog_warning = format!("{} ", apply_badge_style(Badge::Alert, "inspan: watchdog down"));
    let without_watchdog = format_if_any_state(Badge::Crashed, server_states, &crash_warning, "");
    let stale_summary = format_conditional(FRESH_UNTIL_OPTION, &watchdog_warning, &without_watchdog);
    let summary = format_if_fresh(&counts, &stale_summary);
    format_conditional("#{==:#{client_key_table},inspan}", "inspan: ? for the menu ", &summary)
}
