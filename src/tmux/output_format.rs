//! The format in which tmux describes panes, and its parser.

use std::collections::HashMap;

use crate::common::error::{Context, Result};
use crate::common::id::{LaunchId, Nonce};
use crate::common::text::format_excerpt;
use crate::common::time::Time;
use crate::tmux::pane_state::{Pane, PaneCapture, PaneCaptureMap, PaneExit};

const FIXED_FIELDS_FORMAT: &str = "#{pane_id}|#{window_id}|#{session_id}|#{session_grouped}|#{pane_pid}|#{pane_tty}|#{pane_dead}|\
    #{pane_dead_status}|#{pane_dead_signal}|#{pane_in_mode}|#{pane_input_off}|#{window_active_clients}|\
    #{window_bell_flag}|#{window_panes}|#{window_activity}|#{cursor_x}|#{cursor_y}|#{cursor_flag}";
/// Fields with arbitrary text, all but the last of which can hold a line break. The title is the host name until it is
/// set.
const TEXT_FIELD_FORMATS: [&str; 5] = [
    "#{@inspan_token}",
    "#{@inspan_session}",
    "#{pane_current_command}",
    "#{session_name}",
    "#{?#{==:#{pane_title},#{host}},,#{pane_title}}",
];

/// Random separators that delimit records and fields, because the user's hooks can add to the output and a pane can
/// show any text.
pub struct PaneOutputFormat {
    pub record_separator: Nonce,
    pub field_separator: Nonce,
}

impl PaneOutputFormat {
    /// Creates a format for one call.
    pub fn with_random_separators() -> Self {
        Self { record_separator: Nonce::generate_random(), field_separator: Nonce::generate_random() }
    }

    /// Builds the format argument of `list-panes`.
    pub fn build_row_format(&self) -> String {
        format!(
            "{}P{FIXED_FIELDS_FORMAT}{}{}",
            self.record_separator,
            self.field_separator,
            TEXT_FIELD_FORMATS.join(self.field_separator.as_str())
        )
    }

    /// Parses the pane records in `output`.
    pub fn parse_panes(&self, output: &str) -> Result<Vec<Pane>> {
        self.split_records(output, 'P').map(|row| self.parse_row(row)).collect()
    }

    /// Parses the panes and the screens in `output`. A screen follows a line with `S` and its pane's token.
    pub fn parse_captures(&self, output: &str) -> Result<PaneCaptureMap> {
        let mut panes: HashMap<LaunchId, Pane> =
            self.parse_panes(output)?.into_iter().filter_map(|pane| Some((pane.token.clone()?, pane))).collect();
        let parse_capture = |record: &str| {
            let (token, screen) = record.split_once('\n').unwrap_or((record, ""));
            let (token, pane) = panes.remove_entry(&token.parse().ok()?)?;
            Some((token, PaneCapture { pane, screen: screen.to_owned() }))
        };
        Ok(self.split_records(output, 'S').filter_map(parse_capture).collect())
    }

    fn split_records<'a>(&'a self, output: &'a str, kind: char) -> impl Iterator<Item = &'a str> {
        output.split(self.record_separator.as_str()).skip(1).filter_map(move |record| record.strip_prefix(kind))
    }

    fn parse_row(&self, row: &str) -> Result<Pane> {
        let parse = || {
            let [fixed_fields, token, workspace, command, session_name, title] =
                row.split(self.field_separator.as_str()).collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let mut fields = fixed_fields.split('|');
            let mut next_field = || fields.next();
            let is_set = |field: &str| !matches!(field, "" | "0");
            Some(Pane {
                id: next_field()?.parse().ok()?,
                window: next_field()?.parse().ok()?,
                session: next_field()?.parse().ok()?,
                token: token.parse().ok(),
                session_workspace: workspace.parse().ok(),
                is_session_grouped: is_set(next_field()?),
                pid: next_field()?.parse().unwrap_or(0),
                tty: next_field()?.into(),
                exit: match (is_set(next_field()?), next_field()?.parse(), next_field()?) {
                    (false, ..) => None,
                    (true, Ok(status), _) => Some(PaneExit::Status(status)),
                    (true, Err(_), signal) => Some(PaneExit::Signal(is_set(signal).then(|| signal.into()))),
                },
                is_in_mode: is_set(next_field()?),
                is_input_disabled: is_set(next_field()?),
                is_visible: is_set(next_field()?),
                has_bell: is_set(next_field()?),
                shares_window: next_field()? != "1",
                last_activity_at: Time(next_field()?.parse::<i64>().ok()?.checked_add(1)?.checked_mul(1000)?),
                cursor: (next_field()?.parse().ok()?, next_field()?.parse().ok()?),
                is_cursor_visible: is_set(next_field()?),
                command: command.into(),
                session_name: session_name.into(),
                title: title.lines().next().unwrap_or_default().into(),
            })
        };
        parse().with_context(|| format!("cannot parse tmux's description of a pane: {}", format_excerpt(row, 300)))
    }
}
