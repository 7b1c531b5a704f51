//! Types one prompt into an agent that is ready, and confirms that the agent received it.
//!
//! At a dialog, Enter approves. So Enter is pressed only if the latest observation shows the prompt in the input, or a
//! screen that has not changed since the agent was ready.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::bail;

use crate::agent::delivery::pane_output::capture_recent_output;
use crate::agent::launch_attribute::LaunchAttribute;
use crate::agent::profile::prompt::Prompt;
use crate::agent::profile::system_prompt::build_system_prompt;
use crate::agent::profile::{Profile, StateSource};
use crate::agent::prompt_queue::receipt::DeliveryReceipt;
use crate::agent::screen::echo::PasteEcho;
use crate::agent::screen::input::InputState;
use crate::agent::screen::{Screen, echo};
use crate::agent::session::run;
use crate::agent::session::run::{HookEvent, HookReport};
use crate::agent::session::turn::Turn;
use crate::agent::state::inference::PromptMarkerState;
use crate::agent::state::observation::{Observation, ScreenSnapshot};
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::common::text::format_count;
use crate::common::time::{PollBackoff, Time};
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::context::events::record_event;
use crate::tmux::Tmux;
use crate::tmux::panes::PaneTarget;

define_error_codes! {
    /// The prompt was pasted, but the agent is not known to have received it.
    PROMPT_DELIVERY_UNCONFIRMED: Unconfirmed,
}

/// The timeout of each of the two steps: until the input shows the text, and until the agent submits it.
const STEP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The paste counts as complete when the input has not changed for this long.
const INPUT_STABLE_DURATION: Duration = Duration::from_millis(30);
const MAX_ENTER_PRESSES: u32 = 4;
/// The delay before Enter is pressed again. It is multiplied by the number of presses so far.
const ENTER_RETRY_DELAY: Duration = Duration::from_millis(800);
/// A program that does not echo its input gives no evidence that it ignored an Enter, so it gets fewer, later retries.
const NO_ECHO_MAX_ENTER_PRESSES: u32 = 2;
const NO_ECHO_ENTER_RETRY_DELAY: Duration = Duration::from_secs(5);
/// After the input has emptied, a hook that reports the prompt does so within this time.
const HOOK_REPORT_TIMEOUT: Duration = Duration::from_secs(5);

/// The delivery of one prompt to one agent.
pub(super) struct PromptSender<'a, 'b> {
    observer: &'a mut Observer<'b>,
    agent: &'a Agent,
    prompt: &'a Prompt,
    profile: Rc<Profile>,
    tmux: Tmux,
    target: PaneTarget,
    /// The text to paste.
    text: String,
    /// `text` starts with the agent's system prompt.
    has_preface: bool,
    /// The id of the latest turn before the paste, or 0.
    last_turn_id: i64,
    /// See [`DeliveryReceipt::previous_output`].
    previous_output: String,
}

impl<'a, 'b> PromptSender<'a, 'b> {
    /// Performs every step that precedes the paste, so an error means that nothing was typed.
    pub fn prepare_delivery(observer: &'a mut Observer<'b>, agent: &'a Agent, prompt: &'a Prompt) -> Result<Self> {
        let app = observer.app;
        let tab = agent.require_tab()?;
        let profile = observer.get_profile(agent)?;
        let sql = "SELECT role FROM agents WHERE id = ? AND role_due";
        let pending_role = app.state_db.query_optional_row(sql, [&agent.id], |row| row.get::<_, Option<String>>(0))?;
        let prefaced_prompt = pending_role
            .filter(|_| !prompt.is_command())
            .map(|role| prompt.with_preface(&build_system_prompt(&agent.name, role.as_deref())));
        let latest_turn = Turn::find_latest(&*app.open_project_db(&agent.project)?, &agent.name, &agent.launch)?;
        Ok(Self {
            tmux: tab.get_tmux(app)?,
            target: tab.to_pane_target(),
            text: prefaced_prompt.as_ref().unwrap_or(prompt).format_for_typing(&profile),
            has_preface: prefaced_prompt.is_some(),
            last_turn_id: latest_turn.map_or(0, |turn| turn.id),
            previous_output: if profile.hooks.is_some() { String::new() } else { capture_recent_output(app, agent)? },
            observer,
            agent,
            prompt,
            profile,
        })
    }

    /// Pastes and submits the prompt. `ready_screen` is the screen of the observation that found the agent ready.
    ///
    /// Returns `None` if the pane rejected the paste. After any error, the text may be in the agent's input.
    pub fn deliver_prompt(mut self, ready_screen: &Screen) -> Result<Option<DeliveryReceipt>> {
        if !self.tmux.paste_text(&self.target, &self.text).map_err(|cause| self.record_unconfirmed_delivery(&cause))? {
            return Ok(None);
        }
        let pasted_screen =
            self.wait_for_pasted_text(ready_screen).map_err(|cause| self.record_unconfirmed_delivery(&cause))?;
        let is_echoed = pasted_screen != *ready_screen;
        let submitted_at = Time::now();
        let turn =
            self.submit_input(&pasted_screen, is_echoed).map_err(|cause| self.record_unconfirmed_delivery(&cause))?;
        // The prompt was delivered, even if that cannot be recorded.
        if let Err(error) = self.record_delivery(submitted_at) {
            log::warn!("{error:#}");
        }
        Ok(Some(DeliveryReceipt {
            launch: self.agent.launch.clone(),
            turn,
            previous_output: self.previous_output,
            typed_text: self.text,
        }))
    }

    /// Waits until the program has read the whole paste, and returns its screen.
    fn wait_for_pasted_text(&mut self, ready_screen: &Screen) -> Result<Screen> {
        let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
        let mut last_input: Option<InputState> = None;
        let mut stable_since = Instant::now();
        while backoff.get_elapsed() < STEP_TIMEOUT {
            backoff.sleep_until_next_poll();
            let observation = self.observer.observe_agent(self.agent)?;
            let Some(snapshot) = &observation.snapshot else {
                if observation.get_state() == AgentState::Exited {
                    bail!("it {}", observation.describe_state());
                }
                continue;
            };
            if self.is_dialog_open(&observation, snapshot) {
                bail!("a dialog opened, so Enter was not pressed");
            }
            let input = &snapshot.classification.input;
            if last_input.as_ref() != Some(input) || !has_read_all_input(snapshot) {
                last_input = Some(input.clone());
                stable_since = Instant::now();
            }
            if stable_since.elapsed() < INPUT_STABLE_DURATION.max(self.profile.get_enter_delay()) {
                continue;
            }
            if self.profile.screen.uses_activity_detection {
                match echo::classify_echo(&self.profile.screen, ready_screen, &snapshot.screen, &self.text) {
                    PasteEcho::Unchanged | PasteEcho::Shown => return Ok(snapshot.screen.clone()),
                    PasteEcho::Split => bail!(
                        "it treated a line break as Enter, so it received a part, and the last line is still in its input"
                    ),
                    PasteEcho::Missing if stable_since.elapsed() > HOOK_REPORT_TIMEOUT => break,
                    PasteEcho::Missing => continue,
                }
            }
            // A turn that started during the paste would absorb the prompt, so it is given time to end.
            if observation.get_state() == AgentState::Working && backoff.get_elapsed() < STEP_TIMEOUT / 2 {
                continue;
            }
            if self.is_prompt_in_input(snapshot) {
                return Ok(snapshot.screen.clone());
            }
            if matches!(input, InputState::Draft(_)) && stable_since.elapsed() > HOOK_REPORT_TIMEOUT {
                bail!("its input also holds other text, so Enter was not pressed");
            }
        }
        bail!("the text did not appear in its input, so Enter was not pressed")
    }

    /// Presses Enter until the agent submits the text. Returns the id of the turn, if a hook reported one.
    fn submit_input(&mut self, pasted_screen: &Screen, is_echoed: bool) -> Result<Option<i64>> {
        let db = self.observer.app.open_project_db(&self.agent.project)?;
        let is_command = self.prompt.is_command();
        let (max_press_count, retry_delay) = if is_echoed {
            (MAX_ENTER_PRESSES, ENTER_RETRY_DELAY)
        } else {
            (NO_ECHO_MAX_ENTER_PRESSES, NO_ECHO_ENTER_RETRY_DELAY)
        };
        let backoff = PollBackoff::with_max_interval(POLL_INTERVAL);
        let mut press_count = u32::from(self.tmux.press_enter(&self.target)?);
        let mut pressed_at = Instant::now();
        let mut has_started_working = false;
        let mut last_turn_id = self.last_turn_id;
        let mut rewritten_turn_id = None;
        let had_no_echo_or_marker =
            !is_echoed && self.profile.screen.classify_screen(pasted_screen).input == InputState::EmptyWithoutMarker;
        while backoff.get_elapsed() < STEP_TIMEOUT {
            backoff.sleep_until_next_poll();
            let observation = self.observer.observe_agent(self.agent)?;
            while let Some(turn) = Turn::find_first_after(&db, &self.agent.name, &self.agent.launch, last_turn_id)? {
                let is_wake_up = turn.is_unrelated_wake_up(&self.text);
                if turn.matches_prompt(&self.text) || is_command && !is_wake_up {
                    return Ok(Some(turn.id));
                }
                // An assistant can rewrite a prompt, for example by replacing an image's path with an attachment.
                rewritten_turn_id = (!is_wake_up).then_some(turn.id);
                last_turn_id = turn.id;
            }
            let Some(snapshot) = &observation.snapshot else {
                match observation.get_state() {
                    AgentState::Exited if is_command => return Ok(None),
                    AgentState::Exited => bail!("it {}", observation.describe_state()),
                    _ => continue,
                }
            };
            let is_input_read = has_read_all_input(snapshot);
            // A dialog can repeat the end of the prompt, but then the cursor has moved.
            let is_at_dialog = self.is_dialog_open(&observation, snapshot)
                || observation.get_state() == AgentState::Waiting && snapshot.screen.cursor != pasted_screen.cursor;
            if snapshot.screen == *pasted_screen || self.is_prompt_in_input(snapshot) && !is_at_dialog {
                if is_input_read && pressed_at.elapsed() >= retry_delay * press_count {
                    if press_count >= max_press_count {
                        break;
                    }
                    press_count += u32::from(self.tmux.press_enter(&self.target)?);
                    pressed_at = Instant::now();
                }
                continue;
            }
            if had_no_echo_or_marker && snapshot.classification.input == InputState::Empty {
                bail!("it showed its first prompt marker only after the paste, and never showed the text");
            }
            // The text has left the input. With hooks, that does not confirm delivery: a user's hook can block a prompt.
            has_started_working |= snapshot.classification.state == AgentState::Working;
            let is_hook_overdue = pressed_at.elapsed() > HOOK_REPORT_TIMEOUT;
            let is_ready_again = is_hook_overdue && observation.inferred.is_ready;
            if is_ready_again && rewritten_turn_id.is_some() {
                return Ok(rewritten_turn_id);
            }
            let expects_no_report =
                self.profile.hooks.is_none() || is_command || has_started_working && is_hook_overdue;
            if press_count > 0 && is_input_read && expects_no_report {
                return Ok(None);
            }
            if is_ready_again && snapshot.inactivity_duration > HOOK_REPORT_TIMEOUT {
                bail!("the text left its input, but it reported no turn");
            }
        }
        bail!("it did not react to Enter, so the text may still be in its input")
    }

    fn is_prompt_in_input(&self, snapshot: &ScreenSnapshot) -> bool {
        let (InputState::Draft(draft) | InputState::TextWithoutMarker(draft)) = &snapshot.classification.input else {
            return false;
        };
        // After a slash command, the input also shows the names of the command's arguments.
        self.profile.screen.matches_typed_text(draft, &self.text)
            || self.text.starts_with('/') && draft.starts_with(&self.text)
    }

    /// Returns whether Enter would go to a dialog. Without an input box, the prompt itself can match a dialog rule.
    fn is_dialog_open(&self, observation: &Observation, snapshot: &ScreenSnapshot) -> bool {
        observation.get_state() == AgentState::Waiting
            && !(self.profile.screen.uses_activity_detection && self.is_prompt_in_input(snapshot))
    }

    fn record_delivery(&self, submitted_at: Time) -> Result<()> {
        let app = self.observer.app;
        let agent = self.agent;
        if LaunchAttribute::PromptMarker.read_value::<PromptMarkerState>(app, agent).is_some()
            && let Err(error) = LaunchAttribute::PromptMarker.write_value(app, agent, PromptMarkerState::Expected)
        {
            log::warn!("{error:#}");
        }
        if self.has_preface {
            app.state_db.execute_statement("UPDATE agents SET role_due = 0 WHERE id = ?", [&agent.id])?;
        }
        if self.profile.get_state_source() == StateSource::Screen && !self.prompt.is_command() {
            // The assistant has no hook that would report the turn.
            let report = HookReport::from_observed_event(HookEvent::PromptSubmitted(self.text.clone()));
            let db = app.open_project_db(&agent.project)?;
            run::record_hook_report(&db, &agent.name, &agent.launch, &report, submitted_at)?;
        }
        // Only the text of an automatic prompt is logged, because a user's prompt can contain secrets.
        let detail = if self.prompt.as_str().starts_with(AUTOMATIC_PROMPT_PREFIX) {
            self.prompt.as_str().into()
        } else {
            format_count(self.text.len(), "byte")
        };
        record_event(app, &agent.project, "prompt.delivered", agent.name.as_str(), &detail);
        Ok(())
    }

    /// Records `cause` in the event log, and returns the error for the caller.
    fn record_unconfirmed_delivery(&self, cause: &Error) -> Error {
        let name = &self.agent.name;
        let cause = format!("{cause:#}");
        record_event(self.observer.app, &self.agent.project, "prompt.unconfirmed", name.as_str(), &cause);
        let message = format!("the prompt was pasted into `{name}`, but is not known to have arrived: {cause}");
        Diagnostic::new(PROMPT_DELIVERY_UNCONFIRMED, message)
            .with_hint(format!("inspect it before you send it again: `inspan agent attach {name}`"))
            .into()
    }
}

/// Returns whether the program is known to have read everything that was written to its terminal.
fn has_read_all_input(snapshot: &ScreenSnapshot) -> bool {
    snapshot.terminal.is_some_and(|terminal| !terminal.has_unread_input)
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;
    use crate::common::id::LaunchId;
    use crate::common::time::Deadline;

    /// A tmux server on a private socket, which is killed on drop.
    struct TestServer {
        socket: PathBuf,
    }

    impl TestServer {
        fn build_command(&self, line: &str) -> duct::Expression {
            let options = ["-f", "/dev/null", "-S", self.socket.to_str().unwrap()];
            duct::cmd("tmux", options.into_iter().chain(line.split(' '))).env("SHELL", "/bin/sh")
        }

        fn run_command(&self, line: &str) -> String {
            self.build_command(line).read().unwrap()
        }
    }

    impl Drop for TestServer {
        fn drop(&mut self) {
            let _ = self.build_command("kill-server").run(); // the server is gone if the test crashed it
        }
    }

    /// The agent can die between the observation that found it ready and the paste.
    #[test]
    fn paste_text_into_dead_pane_is_rejected_without_crashing_server() {
        let directory = tempfile::tempdir_in("/tmp").unwrap(); // a socket path must be short
        let server = TestServer { socket: directory.path().join("socket") };
        let pane = server.run_command("start-server ; set -g remain-on-exit on ; new-session -d -P -F #{pane_id} true");
        let launch = LaunchId::generate_random();
        server.run_command(&format!("set -p -t {pane} @inspan_token {launch}"));
        let deadline = Deadline::from_timeout(Duration::from_secs(120));
        while server.run_command(&format!("display -p -t {pane} #{{pane_dead}}")) != "1" {
            assert!(!deadline.has_expired(), "timed out waiting for pane {pane} to exit");
            std::thread::sleep(POLL_INTERVAL);
        }

        let tmux = Tmux::from_socket(which::which("tmux").unwrap(), server.socket.clone());
        assert!(!tmux.paste_text(&PaneTarget { pane: pane.parse().unwrap(), token: launch }, "hello").unwrap());
        assert_eq!(server.run_command("list-buffers"), "");
    }
}
