//! Explains why an agent or a saved screen has its state.

use serde::Serialize;

use crate::agent::profile::Profile;
use crate::agent::screen::Screen;
use crate::agent::screen::input::InputState;
use crate::agent::screen::rules::MatchedPatterns;
use crate::agent::session::run::AgentRun;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::Result;
use crate::common::text::format_excerpt;
use crate::common::time::{Time, format_age};
use crate::context::app::AppContext;

/// The value that represents a title that was never set, in an index of saved screens.
const UNSET_TITLE: &str = "(unset)";
const MAX_DRAFT_EXCERPT_LENGTH: usize = 60;

/// A state, with its reason and its evidence.
#[derive(Serialize)]
pub struct StateExplanation {
    pub state: AgentState,
    /// The reason for the state, which is never empty.
    pub reason: String,
    pub safe_to_type: bool,
    /// The observed facts, one per entry.
    pub evidence: Vec<String>,
}

impl StateExplanation {
    /// Creates an explanation. An empty `reason` is replaced by the default for `state`.
    fn new(state: AgentState, reason: &str, safe_to_type: bool, evidence: Vec<String>) -> Self {
        let reason = match state {
            _ if !reason.is_empty() => reason,
            AgentState::Idle => "at an empty input",
            AgentState::Working => "in a turn",
            AgentState::Starting => "not ready for input yet",
            _ => "a screen rule says so",
        };
        Self { state, reason: reason.into(), safe_to_type, evidence }
    }
}

/// Explains the state in `capture`, the output of `tmux capture-pane -p` with or without `-e`.
pub fn explain_saved_screen(
    profile: &Profile,
    capture: &str,
    title: Option<&str>,
    cursor: Option<(usize, usize)>,
) -> StateExplanation {
    let screen =
        Screen::parse_capture(capture, title.filter(|title| *title != UNSET_TITLE).unwrap_or_default(), cursor);
    if screen.is_blank() {
        return StateExplanation::new(AgentState::Starting, "its screen is empty", false, Vec::new());
    }
    let (classification, patterns) = profile.screen.classify_saved_screen(&screen, title.is_some());
    let reason = match (classification.state, &classification.input) {
        (AgentState::Idle, InputState::Draft(_)) => "draft",
        (AgentState::Idle, InputState::TextWithoutMarker(_) | InputState::EmptyWithoutMarker) => {
            return StateExplanation::new(AgentState::Unknown, "no prompt marker on its screen", false, Vec::new());
        }
        _ => &classification.reason.label,
    };
    let is_safe_to_type = classification.state == AgentState::Idle && classification.input == InputState::Empty;
    let evidence = format_screen_evidence(&screen, &classification.input, patterns);
    StateExplanation::new(classification.state, reason, is_safe_to_type, evidence)
}

/// Observes `agent`, and explains its state.
pub fn explain_agent_state(app: &AppContext, agent: &Agent) -> Result<StateExplanation> {
    let mut observer = Observer::new(app);
    let observation = observer.observe_until_stable(std::slice::from_ref(agent))?.remove(0);
    let profile = observer.get_profile(agent)?;
    let mut evidence = Vec::new();
    if let Some(snapshot) = &observation.snapshot {
        let patterns = profile.screen.find_matched_patterns(&snapshot.screen);
        evidence = format_screen_evidence(&snapshot.screen, &snapshot.classification.input, patterns);
        evidence.push(format!("output: none for {}", format_age(snapshot.inactivity_duration)));
    }
    if let Some(run) = AgentRun::load_for_agent(&*app.open_project_db(&agent.project)?, agent)?
        && profile.hooks.is_some()
    {
        let phase_age = Time::now().get_duration_since(run.phase_changed_at);
        evidence.push(format!("hooks: {} for {}", run.phase, format_age(phase_age)));
    }
    if observation.snapshot.is_some() && !observation.can_accept_input() {
        evidence.push("pane: being scrolled, or its input is off or unread".into());
    }
    Ok(StateExplanation::new(
        observation.get_state(),
        &observation.inferred.reason,
        observation.is_safe_to_type(),
        evidence,
    ))
}

fn format_screen_evidence(screen: &Screen, input: &InputState, patterns: MatchedPatterns) -> Vec<String> {
    let input = match input {
        InputState::Absent => "none".into(),
        InputState::Empty | InputState::EmptyWithoutMarker => "empty".into(),
        InputState::Draft(text) | InputState::TextWithoutMarker(text) => {
            format!("holds \"{}\"", format_excerpt(text, MAX_DRAFT_EXCERPT_LENGTH))
        }
    };
    let title = if screen.title.is_empty() { "not set" } else { screen.title.trim() };
    let mut evidence = vec![format!("input: {input}"), format!("title: {title}")];
    if patterns.is_empty() {
        evidence.push("rule: none applies".into());
    }
    evidence.extend(patterns.into_iter().map(|(region, pattern)| format!("rule: its {region} matches {pattern}")));
    evidence
}
