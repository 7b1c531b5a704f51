//! Observes agents: gathers the evidence for each one, infers its state and reconciles its records.
//!
//! If a tmux server, a profile or a project database cannot be read, the affected agents are `unknown`.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use crate::agent::launch_attribute::LaunchAttribute;
use crate::agent::profile::{Profile, StateSource};
use crate::agent::prompt_queue::PromptCounts;
use crate::agent::screen::Screen;
use crate::agent::session::run::{AgentRun, RunPhase};
use crate::agent::state::activity::{ActivityTracker, track_content_change};
use crate::agent::state::capture::{ServerCaptureResult, build_capture_requests, capture_servers};
use crate::agent::state::cause::StateCause;
use crate::agent::state::inference::{
    INACTIVITY_TIMEOUT, InferredState, StateEvidence, infer_state, infer_state_from_exit, infer_state_from_setup,
    infer_state_without_pane,
};
use crate::agent::state::observation::{Observation, ScreenSnapshot};
use crate::agent::state::reconcile::{reconcile_records, record_prompt_marker};
use crate::agent::{Agent, AgentState, prompt_queue};
use crate::common::error::{Context, Error, Result};
use crate::common::id::{LaunchId, ProjectId};
use crate::common::name::Name;
use crate::common::text::format_excerpt;
use crate::common::time::{PollBackoff, Time};
use crate::context::app::AppContext;
use crate::process::{run_concurrently, table};
use crate::script::setup::find_setup_blocker;
use crate::tmux::pane_state::{Pane, PaneCapture};

/// The maximum length of an error message that is shown as the reason for a state.
const MAX_ERROR_REASON_LENGTH: usize = 130;
const STABILITY_POLL_INTERVAL: Duration = Duration::from_millis(150);
/// Long enough for an unchanged screen to reach [`INACTIVITY_TIMEOUT`].
const STABILITY_TIMEOUT: Duration = INACTIVITY_TIMEOUT.saturating_add(Duration::from_millis(200));

/// Observes agents. Reuse one instance for a whole polling loop, because it tracks when each screen last changed.
pub struct Observer<'a> {
    pub app: &'a AppContext,
    /// The loaded profiles, by assistant name.
    profiles: HashMap<Name, Rc<Profile>>,
    /// The error message of each profile that failed to load.
    profile_errors: HashMap<Name, String>,
    activity_tracker: ActivityTracker,
}

impl<'a> Observer<'a> {
    /// Creates an observer with empty caches.
    pub fn new(app: &'a AppContext) -> Self {
        Self {
            app,
            profiles: HashMap::new(),
            profile_errors: HashMap::new(),
            activity_tracker: ActivityTracker::default(),
        }
    }

    /// Returns the profile of `agent`, or the generic profile if that fails to load.
    ///
    /// The fallback is never used to classify a screen: such an agent is `unknown` while its process runs.
    pub fn get_profile(&mut self, agent: &Agent) -> Result<Rc<Profile>> {
        if let Some(profile) = self.profiles.get(&agent.assistant) {
            return Ok(Rc::clone(profile));
        }
        let profile = Rc::new(Profile::load_by_name(&self.app.config, &agent.assistant).or_else(|error| {
            self.profile_errors.insert(agent.assistant.clone(), format_error_reason(&error));
            Profile::load_generic()
        })?);
        self.profiles.insert(agent.assistant.clone(), Rc::clone(&profile));
        Ok(profile)
    }

    /// Observes `agent` once.
    pub fn observe_agent(&mut self, agent: &Agent) -> Result<Observation> {
        self.observe_agents(std::slice::from_ref(agent))?.pop().context("no observation was returned for the agent")
    }

    /// Observes `agents` for a caller that does not poll.
    ///
    /// tmux reports activity per window. So an agent that appears active in a window that it shares with another pane
    /// is polled until its own screen has had time to become inactive.
    pub fn observe_until_stable(&mut self, agents: &[Agent]) -> Result<Vec<Observation>> {
        let is_ambiguous = |observation: &Observation| {
            observation.inferred.is_based_on_activity
                && observation.pane.as_ref().is_some_and(|pane| pane.shares_window)
        };
        let backoff = PollBackoff::with_max_interval(STABILITY_POLL_INTERVAL);
        loop {
            let observations = self.observe_agents(agents)?;
            if !observations.iter().any(is_ambiguous) || backoff.get_elapsed() > STABILITY_TIMEOUT {
                return Ok(observations);
            }
            backoff.sleep_until_next_poll();
        }
    }

    /// Observes `agents` once, and returns their observations in the same order.
    pub fn observe_agents(&mut self, agents: &[Agent]) -> Result<Vec<Observation>> {
        let captures = self.capture_agents(agents)?;
        self.observe_from_captures(agents, captures)
    }

    /// Discards the cached screen of a `launch` that has ended.
    pub fn remove_cached_screen(&mut self, launch: &LaunchId) {
        self.activity_tracker.remove_screen(launch);
    }

    /// Observes `agents` like [`Self::observe_agents`], from fresh `captures` that are keyed by socket path.
    pub fn observe_from_captures(
        &mut self,
        agents: &[Agent],
        mut captures: HashMap<PathBuf, ServerCaptureResult>,
    ) -> Result<Vec<Observation>> {
        // The runs are loaded after the screens were captured, so that a turn that started in between is detected.
        let runs_by_project = load_runs_by_project(self.app, agents);
        let prompt_counts_by_agent = prompt_queue::count_prompts_by_agent(self.app)?;

        let mut observations = Vec::with_capacity(agents.len());
        for agent in agents {
            let run = runs_by_project[&agent.project].as_ref().map(|runs| runs.get(&agent.launch));
            let prompt_counts = prompt_counts_by_agent.get(&agent.id).copied().unwrap_or_default();
            let mut observation = match take_pane_capture(agent, &mut captures) {
                Ok(capture) => self.observe_pane(agent, capture, run, prompt_counts)?,
                Err(inferred) => Observation { inferred, pane: None, snapshot: None, prompt_counts },
            };
            let state_source = self.profiles.get(&agent.assistant).map(|profile| profile.get_state_source());
            // The state does not depend on these writes, so it is still returned if the databases are read-only.
            if let Ok(run) = run
                && let Err(error) = reconcile_records(self.app, agent, state_source, run, &mut observation)
            {
                log::warn!("{error:#}");
            }
            observations.push(observation);
        }
        Ok(observations)
    }

    /// Captures the panes of `agents`, and concurrently loads their profiles, which takes about as long.
    fn capture_agents(&mut self, agents: &[Agent]) -> Result<HashMap<PathBuf, ServerCaptureResult>> {
        let requests = build_capture_requests(self.app, agents)?;
        let uncached_assistants: HashSet<&Name> = agents
            .iter()
            .filter(|agent| agent.tab.is_some() && !self.profiles.contains_key(&agent.assistant))
            .map(|agent| &agent.assistant)
            .collect();
        let config = &self.app.config;
        // A profile that fails to load is skipped here; `get_profile` records its error.
        let load_profiles = || -> Vec<(&Name, Profile)> {
            uncached_assistants
                .iter()
                .filter_map(|&name| Some((name, Profile::load_by_name(config, name).ok()?)))
                .collect()
        };
        let (profiles, captures) = run_concurrently(load_profiles, || capture_servers(&requests));
        self.profiles.extend(profiles.into_iter().map(|(name, profile)| (name.clone(), Rc::new(profile))));
        Ok(captures)
    }

    fn observe_pane(
        &mut self,
        agent: &Agent,
        capture: PaneCapture,
        run: Result<Option<&AgentRun>, &Error>,
        prompt_counts: PromptCounts,
    ) -> Result<Observation> {
        let inferred = if let Some(exit) = &capture.pane.exit {
            infer_state_from_exit(exit)
        } else {
            let now = Time::now();
            let profile = self.get_profile(agent)?;
            match (self.profile_errors.get(&agent.assistant), run) {
                (Some(message), _) => InferredState::from_cause(AgentState::Unknown, StateCause::BadProfile, message),
                (None, Err(error)) => InferredState::from_state(AgentState::Unknown, format_error_reason(error)),
                (None, Ok(run)) => return self.observe_screen(agent, &profile, capture, run, prompt_counts, now),
            }
        };
        Ok(Observation { inferred, pane: Some(capture.pane), snapshot: None, prompt_counts })
    }

    /// Observes an agent whose process is running, and whose profile and run were loaded.
    fn observe_screen(
        &mut self,
        agent: &Agent,
        profile: &Profile,
        capture: PaneCapture,
        run: Option<&AgentRun>,
        prompt_counts: PromptCounts,
        now: Time,
    ) -> Result<Observation> {
        let app = self.app;
        let rules = &profile.screen;
        let pane = capture.pane;
        let screen = parse_screen(&capture.screen, &pane);
        let uses_activity_detection = rules.uses_activity_detection;
        let last_output_at = if uses_activity_detection {
            track_content_change(app, agent, &screen, &pane, now)
        } else {
            pane.last_activity_at
        };
        let inactivity = self.activity_tracker.measure_inactivity(&agent.launch, &screen, &pane, last_output_at, now);
        let classification = rules.classify_screen(&screen);
        let terminal = table::read_terminal_state(&pane.tty);
        let is_before_first_turn = run.is_none_or(|run| run.phase == RunPhase::Fresh);
        let evidence = StateEvidence {
            classification,
            is_screen_blank: screen.is_blank(),
            uses_activity_detection,
            uses_screen_detection: profile.get_state_source() == StateSource::Screen,
            prompt_marker: if uses_activity_detection {
                LaunchAttribute::PromptMarker.read_value(app, agent)
            } else {
                None
            },
            ends_in_typed_row: rules.ends_in_typed_row(&screen),
            is_raw_mode: terminal.is_some_and(|terminal| terminal.is_raw),
            is_at_shell_prompt: table::is_shell(&pane.command) && table::has_interactive_shell(pane.pid)?,
            last_hook_phase: run.map(|run| (run.phase, now.get_duration_since(run.phase_changed_at))),
            is_first_prompt_pending: prompt_counts.passed_count > 0 && is_before_first_turn,
            inactivity_duration: inactivity.conservative,
            uptime: now.get_duration_since(agent.started_at),
        };

        let mut inferred = infer_state(&evidence);
        record_prompt_marker(app, agent, &evidence, &inferred);
        if inferred.is_ready
            && is_before_first_turn
            && let Some(blocker) = find_setup_blocker(app, &agent.workspace)?
        {
            inferred = infer_state_from_setup(blocker, prompt_counts.held_count > 0).unwrap_or(inferred);
        }

        let classification = evidence.classification;
        let dialog = if classification.state == AgentState::Waiting { rules.parse_dialog(&screen) } else { None };
        let snapshot =
            ScreenSnapshot { screen, classification, dialog, terminal, inactivity_duration: inactivity.measured };
        Ok(Observation { inferred, pane: Some(pane), snapshot: Some(snapshot), prompt_counts })
    }
}

/// Loads the runs of `agents` with one query per project. An error affects only the agents of its project.
fn load_runs_by_project<'a>(
    app: &AppContext,
    agents: &'a [Agent],
) -> HashMap<&'a ProjectId, Result<HashMap<LaunchId, AgentRun>>> {
    let mut runs_by_project = HashMap::new();
    for Agent { project, .. } in agents {
        runs_by_project.entry(project).or_insert_with(|| {
            let project_agents = agents.iter().filter(|agent| agent.project == *project);
            AgentRun::load_for_agents(&*app.open_project_db(project)?, project_agents)
        });
    }
    runs_by_project
}

/// Removes the pane of `agent` from `captures`. If it has no pane there, returns the state that this implies as `Err`.
fn take_pane_capture(
    agent: &Agent,
    captures: &mut HashMap<PathBuf, ServerCaptureResult>,
) -> Result<PaneCapture, InferredState> {
    let Some((tab, server_result)) = agent.tab.as_ref().and_then(|tab| Some((tab, captures.get_mut(&*tab.socket)?)))
    else {
        return Err(InferredState::from_state(AgentState::Exited, "stopped"));
    };
    match server_result {
        Ok(Some(panes)) => panes.remove(&tab.token).ok_or_else(|| infer_state_without_pane(tab.is_running(), true)),
        Ok(None) => Err(infer_state_without_pane(tab.is_running(), false)),
        Err(message) => Err(InferredState::from_state(AgentState::Unknown, message.clone())),
    }
}

fn parse_screen(capture: &str, pane: &Pane) -> Screen {
    Screen {
        is_cursor_hidden: !pane.is_cursor_visible,
        ..Screen::parse_capture(capture, &pane.title, Some(pane.cursor))
    }
}

fn format_error_reason(error: &Error) -> String {
    format_excerpt(&format!("{error:#}"), MAX_ERROR_REASON_LENGTH)
}
