//! Selects an option in an agent's dialog. The screen is read before every key press.

use std::time::{Duration, Instant};

use rusqlite::params;

use crate::agent::delivery::refusal::AGENT_INPUT_BLOCKED;
use crate::agent::screen::Screen;
use crate::agent::screen::dialog::{Dialog, DialogOption};
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::time::PollBackoff;
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::context::lock_key::LockKey;

define_error_codes! {
    /// The agent shows no dialog.
    DIALOG_NOT_OPEN: Refused,
    /// The agent waits for the user, but shows no list of options.
    DIALOG_HAS_NO_OPTIONS: Failed,
    /// The open dialog is not the one that was listed, so no option was selected.
    DIALOG_CHANGED: Refused,
    /// No option of the dialog matches the argument, or several do.
    DIALOG_OPTION_INVALID: Usage,
    /// The highlight could not be moved to the option, so no option was selected.
    DIALOG_OPTION_UNREACHABLE: Refused,
    /// The answer was sent, but the agent still shows the same dialog.
    DIALOG_ANSWER_UNCONFIRMED: Unconfirmed,
}

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Claude Code ignores keys for a short time after a dialog opens, and then resets the highlight.
const DIALOG_INPUT_DELAY: Duration = Duration::from_millis(1200);
/// How long the highlight must stay on the option before Enter is pressed.
const HIGHLIGHT_STABLE_DURATION: Duration = Duration::from_millis(200);
/// How long the screen must be unchanged before the effect of a typed answer is evaluated.
const ECHO_STABLE_DURATION: Duration = Duration::from_millis(400);
/// A dialog that is not on the screen for this long has closed.
const REPAINT_TIMEOUT: Duration = Duration::from_secs(2);
/// A key that has had no effect after this time was ignored.
const KEY_RESPONSE_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns the agent's open dialog, or fails if it has none with options.
pub fn require_open_dialog(observer: &mut Observer, agent: &Agent) -> Result<Dialog> {
    if let Some((dialog, _)) = observe_dialog(observer, agent)? {
        return Ok(dialog);
    }
    let name = &agent.name;
    let observation = observer.observe_agent(agent)?;
    let state = observation.describe_state();
    let error = if observation.get_state() == AgentState::Waiting {
        Diagnostic::new(DIALOG_HAS_NO_OPTIONS, format!("`{name}` is {state}, but shows no list of options"))
    } else {
        Diagnostic::new(DIALOG_NOT_OPEN, format!("`{name}` has no dialog open: it is {state}"))
    };
    Err(error.with_hint(format!("inspect it with `inspan agent attach {name}`")).into())
}

/// Stores the id of the dialog that the user was shown, so that the next answer cannot go to a different dialog.
pub fn store_listed_dialog_id(app: &AppContext, agent: &Agent, dialog_id: Option<&str>) -> Result<()> {
    app.state_db.execute_statement("UPDATE agents SET listed_dialog = ? WHERE id = ?", params![dialog_id, agent.id])?;
    Ok(())
}

fn load_listed_dialog_id(app: &AppContext, agent: &Agent) -> Result<Option<String>> {
    let sql = "SELECT listed_dialog FROM agents WHERE id = ?";
    Ok(app.state_db.query_optional_row(sql, [&agent.id], |row| row.get(0))?.flatten())
}

/// Selects an option of the open dialog, and waits until the dialog closes.
///
/// `selector` is the option's number or a prefix of its label. `expected_dialog_id` defaults to the id that
/// [`store_listed_dialog_id`] stored.
pub fn submit_dialog_answer(
    app: &AppContext,
    agent: &Agent,
    selector: &str,
    expected_dialog_id: Option<&str>,
) -> Result<DialogOption> {
    let name = &agent.name;
    let _input_lock = LockKey::AgentInput(&agent.id).acquire_lock(app)?;
    let mut observer = Observer::new(app);
    let dialog = require_open_dialog(&mut observer, agent)?;
    let listed_dialog_id = load_listed_dialog_id(app, agent)?;
    if expected_dialog_id.or(listed_dialog_id.as_deref()).is_some_and(|id| id != dialog.id) {
        return Err(build_dialog_changed_error(agent));
    }
    let option = find_option(&dialog, selector)
        .map_err(|error| error.with_hint(format!("list them with `inspan agent answer {name}`")))?;
    match &option.keys {
        Some(keys) => type_answer(&mut observer, agent, &dialog, keys)?,
        None => select_and_confirm_option(&mut observer, agent, &dialog, option.number)?,
    }
    store_listed_dialog_id(app, agent, None)?;
    record_event(app, &agent.project, "agent.answered", name.as_str(), &option.label);

    // Enter is never pressed again, because the next dialog can look identical.
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    while observe_dialog(&mut observer, agent)?.is_some_and(|(current, _)| current.id == dialog.id) {
        if backoff.get_elapsed() > ANSWER_TIMEOUT {
            let message = format!("the answer was sent, but `{name}` shows the same dialog");
            let hint = format!("inspect it with `inspan agent attach {name}`");
            return Err(Diagnostic::new(DIALOG_ANSWER_UNCONFIRMED, message).with_hint(hint).into());
        }
        backoff.sleep_until_next_poll();
    }
    Ok(option.clone())
}

/// Types `keys`. Some programs act on the keys alone, so Enter follows only if their sole effect was an echo.
fn type_answer(observer: &mut Observer, agent: &Agent, dialog: &Dialog, keys: &str) -> Result<()> {
    let tab = agent.require_tab()?;
    let tmux = tab.get_tmux(observer.app)?;
    let target = tab.to_pane_target();
    tmux.exit_copy_mode(&target)?;
    let initial_screen = match observer.observe_agent(agent)?.snapshot {
        Some(snapshot) if snapshot.dialog.as_ref().is_some_and(|current| current.id == dialog.id) => snapshot.screen,
        _ => return Err(build_dialog_changed_error(agent)),
    };
    for key in keys.chars() {
        if !tmux.press_key(&target, &key.to_string().parse()?)? {
            let message = format!("the pane of `{}` accepts no input; nothing was picked", agent.name);
            return Err(Diagnostic::new(AGENT_INPUT_BLOCKED, message).into());
        }
    }
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    while backoff.get_elapsed() < KEY_RESPONSE_TIMEOUT {
        backoff.sleep_until_next_poll();
        let Some(snapshot) = observer.observe_agent(agent)?.snapshot else { break };
        if snapshot.inactivity_duration >= ECHO_STABLE_DURATION && snapshot.screen != initial_screen {
            if is_only_echoed(&initial_screen, &snapshot.screen, keys) {
                tmux.press_enter(&target)?;
            }
            break;
        }
    }
    Ok(())
}

/// Returns whether `keys` appeared at the cursor of `initial_screen`, with no change to the rows above it.
fn is_only_echoed(initial_screen: &Screen, current_screen: &Screen, keys: &str) -> bool {
    let Some((column, row_index)) = initial_screen.cursor else { return false };
    current_screen.cursor == Some((column + keys.len(), row_index))
        && current_screen.rows.get(..row_index) == initial_screen.rows.get(..row_index)
        && current_screen.rows.get(row_index).is_some_and(|row| row.text.ends_with(keys))
}

/// Moves the highlight to option `number`, one arrow key at a time, and presses Enter.
fn select_and_confirm_option(observer: &mut Observer, agent: &Agent, dialog: &Dialog, number: usize) -> Result<()> {
    let tab = agent.require_tab()?;
    let tmux = tab.get_tmux(observer.app)?;
    let target = tab.to_pane_target();
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    let (previous_key, next_key) = if dialog.is_horizontal { ("Left", "Right") } else { ("Up", "Down") };
    let mut is_accepting_keys = false;
    // The number that was highlighted when an arrow key was last pressed, and the time of that press.
    let mut last_press: Option<(usize, Instant)> = None;
    tmux.exit_copy_mode(&target)?;
    while backoff.get_elapsed() < ANSWER_TIMEOUT {
        let (current_dialog, inactivity_duration) = wait_for_same_dialog(observer, agent, dialog)?;
        is_accepting_keys |= inactivity_duration.max(backoff.get_elapsed()) >= DIALOG_INPUT_DELAY;
        let Some(selected_number) = current_dialog.get_selected_number() else { break };
        let is_key_pending = last_press.is_some_and(|(number_at_press, pressed_at)| {
            number_at_press == selected_number && pressed_at.elapsed() < KEY_RESPONSE_TIMEOUT
        });
        let is_highlight_stable =
            last_press.is_none_or(|(_, pressed_at)| pressed_at.elapsed() >= HIGHLIGHT_STABLE_DURATION);
        if is_accepting_keys && selected_number != number && !is_key_pending {
            let key = if selected_number < number { next_key } else { previous_key };
            tmux.press_key(&target, &key.parse()?)?;
            last_press = Some((selected_number, Instant::now()));
        } else if is_accepting_keys && selected_number == number && is_highlight_stable {
            if tmux.press_enter(&target)? {
                return Ok(());
            }
            break;
        }
        backoff.sleep_until_next_poll();
    }
    let message = format!("option {number} could not be highlighted; nothing was picked");
    let hint = format!("answer in `inspan agent attach {}`", agent.name);
    Err(Diagnostic::new(DIALOG_OPTION_UNREACHABLE, message).with_hint(hint).into())
}

/// Returns the current state of `dialog`, and how long the screen has been unchanged. Fails if it is no longer open.
///
/// A program that repaints its screen shows no dialog, or a part of it, in the meantime.
fn wait_for_same_dialog(observer: &mut Observer, agent: &Agent, dialog: &Dialog) -> Result<(Dialog, Duration)> {
    let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
    while backoff.get_elapsed() < REPAINT_TIMEOUT {
        if let Some(observation) = observe_dialog(observer, agent)?.filter(|(current, _)| current.id == dialog.id) {
            return Ok(observation);
        }
        backoff.sleep_until_next_poll();
    }
    Err(build_dialog_changed_error(agent))
}

/// Finds the option whose number or label equals `selector`, or else the only one whose label starts with it.
fn find_option<'a>(dialog: &'a Dialog, selector: &str) -> Result<&'a DialogOption, Diagnostic> {
    let query = selector.trim().to_lowercase();
    let is_exact_match =
        |option: &&DialogOption| option.number.to_string() == query || option.label.to_lowercase() == query;
    if let Some(option) = dialog.options.iter().find(is_exact_match) {
        return Ok(option);
    }
    let is_number = query.parse::<usize>().is_ok();
    let prefix_matches: Vec<&DialogOption> =
        dialog.options.iter().filter(|option| !is_number && option.label.to_lowercase().starts_with(&query)).collect();
    match prefix_matches[..] {
        [option] => Ok(option),
        [] => Err(Diagnostic::new(DIALOG_OPTION_INVALID, format!("the dialog has no option `{selector}`"))),
        _ => Err(Diagnostic::new(DIALOG_OPTION_INVALID, format!("several options start with `{selector}`"))),
    }
}

/// Returns the open dialog, and how long the screen has been unchanged.
fn observe_dialog(observer: &mut Observer, agent: &Agent) -> Result<Option<(Dialog, Duration)>> {
    let snapshot = observer.observe_agent(agent)?.snapshot;
    Ok(snapshot.and_then(|snapshot| Some((snapshot.dialog?, snapshot.inactivity_duration))))
}

fn build_dialog_changed_error(agent: &Agent) -> Error {
    Diagnostic::new(DIALOG_CHANGED, format!("the dialog of `{}` has changed; nothing was picked", agent.name))
        .with_hint(format!("read the new one with `inspan agent answer {}`", agent.name))
        .into()
}
