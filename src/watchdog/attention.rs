//! Reports what needs the user across all projects. It observes the agents itself, so it works without a watchdog.

use std::collections::{BTreeMap, HashMap};

use crate::agent::session::check_in::CheckIn;
use crate::agent::session::run::AgentRun;
use crate::agent::state::observation::Observation;
use crate::agent::state::observe::Observer;
use crate::agent::{Agent, AgentState};
use crate::common::error::{Error, Result};
use crate::common::id::{LaunchId, ProjectId, WorkspaceId};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::watchdog_process::find_running_watchdog;
use crate::project::Project;
use crate::watchdog::action_items::{
    ActionItem, ActionItemKind, AgentBlocker, list_agent_action_items, list_project_action_items,
};
use crate::watchdog::observed_state::{Badge, apply_state_sample};
use crate::watchdog::persistence;
use crate::watchdog::sampling::build_state_sample;
use crate::watchdog::supervisor_state::{AttentionFlag, AttentionFlagKind};

/// The current state of one agent.
pub struct AgentOverview {
    pub agent: Agent,
    pub observation: Observation,
    pub badge: Badge,
    /// When the agent entered its state.
    pub since: Time,
}

/// All agents, and everything that needs the user.
#[derive(Default)]
pub struct AttentionReport {
    pub agents: Vec<AgentOverview>,
    /// Most urgent first, and oldest first within a kind.
    pub action_items: Vec<ActionItem>,
    /// The errors of the projects that could not be read, by project name. The report still covers the others.
    pub project_errors: BTreeMap<Name, Error>,
}

impl AttentionReport {
    /// Returns the agent to switch to: the most urgent one, or the one after the visible agent if that has an item.
    pub fn find_next_agent(&self) -> Option<&AgentOverview> {
        let mut candidates: Vec<usize> = Vec::new();
        for index in self.action_items.iter().filter_map(|item| item.agent_index) {
            if self.agents[index].observation.pane.is_some() && !candidates.contains(&index) {
                candidates.push(index);
            }
        }
        let visible_position = candidates.iter().position(|&index| is_visible(&self.agents[index].observation));
        let next_position = visible_position.map_or(0, |position| position + 1);
        candidates.get(next_position).or(candidates.first()).map(|&index| &self.agents[index])
    }
}

/// The data about a project's agents from its database.
struct ProjectRecords {
    runs: HashMap<LaunchId, AgentRun>,
    blocked_check_ins: HashMap<Name, CheckIn>,
}

/// Observes all agents and builds the report. It marks the last turn of each visible agent as viewed.
pub fn build_attention_report(app: &AppContext) -> Result<AttentionReport> {
    let mut report = AttentionReport::default();
    add_agents(app, &mut report)?;
    let has_working_agent = |workspace: &WorkspaceId| {
        report.agents.iter().any(|overview| {
            overview.agent.workspace == *workspace && overview.observation.get_state() == AgentState::Working
        })
    };
    for project in Project::list_all(app)? {
        match list_project_action_items(app, &project, has_working_agent) {
            Ok(items) => report.action_items.extend(items),
            Err(error) => {
                report.project_errors.insert(project.name, error);
            }
        }
    }
    report.action_items.sort_by_key(|item| (item.kind, item.since));
    Ok(report)
}

/// Adds every agent and its action items to `report`.
fn add_agents(app: &AppContext, report: &mut AttentionReport) -> Result<()> {
    let agents = Agent::list_all(app, None)?;
    let mut observer = Observer::new(app);
    let observations = observer.observe_until_stable(&agents)?;
    let observed_states = persistence::load_observed_states(app)?;
    let view_times = persistence::load_view_times(app)?;
    let now = Time::now();
    // Only a running watchdog clears flags, so they are ignored without one.
    let supervisor_states =
        if find_running_watchdog(app)?.is_some() { persistence::load_supervisor_states(app)? } else { HashMap::new() };
    let mut records_by_project = HashMap::new();

    for (agent, observation) in agents.iter().cloned().zip(observations) {
        let result = load_project_records(app, &mut records_by_project, &agent.project, &agents).and_then(|records| {
            let sample = build_state_sample(&mut observer, &agent, &observation, records.runs.get(&agent.launch))?;
            Ok((sample, records.blocked_check_ins.get(&agent.name)))
        });
        let (sample, blocked_check_in) = match result {
            Ok(loaded) => loaded,
            Err(error) => {
                report.project_errors.insert(agent.project_name.clone(), error);
                report.agents.push(AgentOverview { agent, observation, badge: Badge::Unknown, since: now });
                continue;
            }
        };
        let (observed, _) = apply_state_sample(observed_states.get(&agent.id), &sample, now);
        let mut viewed_at = view_times.get(&agent.id).copied().unwrap_or_default();
        if is_visible(&observation) && observed.get_unviewed_turn_end(viewed_at).is_some() {
            viewed_at = now;
            persistence::record_view_time(app, &agent, now)?;
        }

        let state = observation.get_state();
        let flag = supervisor_states
            .get(&agent.id)
            .filter(|supervisor_state| supervisor_state.launched_at == agent.started_at)
            .and_then(|supervisor_state| supervisor_state.flag.as_ref());
        let blocker = find_blocker(state, flag, blocked_check_in);
        let badge = observed.compute_badge(state, viewed_at, blocker.is_some());
        for item in list_agent_action_items(&agent, &observed, state, viewed_at, blocker) {
            report.action_items.push(ActionItem { agent_index: Some(report.agents.len()), ..item });
        }
        report.agents.push(AgentOverview { agent, observation, badge, since: observed.state_entered_at });
    }
    Ok(())
}

/// Returns the records of `project` from `cache`, and loads them on first use.
fn load_project_records<'a>(
    app: &AppContext,
    cache: &'a mut HashMap<ProjectId, ProjectRecords>,
    project: &ProjectId,
    agents: &[Agent],
) -> Result<&'a ProjectRecords> {
    if !cache.contains_key(project) {
        let db = app.open_project_db(project)?;
        let runs = AgentRun::load_for_agents(&db, agents.iter().filter(|agent| agent.project == *project))?;
        let blocked_check_ins = persistence::load_blocked_check_ins(&db)?;
        cache.insert(project.clone(), ProjectRecords { runs, blocked_check_ins });
    }
    Ok(&cache[project])
}

fn find_blocker(
    state: AgentState,
    flag: Option<&AttentionFlag>,
    blocked_check_in: Option<&CheckIn>,
) -> Option<AgentBlocker> {
    if matches!(state, AgentState::Exited | AgentState::Unknown) {
        return None;
    }
    if let Some(flag) = flag {
        let kind = match flag.kind {
            AttentionFlagKind::Stuck => ActionItemKind::Stuck,
            AttentionFlagKind::NoHandoff | AttentionFlagKind::WakeLimit => ActionItemKind::Blocked,
        };
        return Some(AgentBlocker { kind, detail: flag.detail.clone(), since: flag.since });
    }
    let check_in = blocked_check_in?;
    Some(AgentBlocker { kind: ActionItemKind::Blocked, detail: check_in.summary.clone(), since: check_in.at })
}

fn is_visible(observation: &Observation) -> bool {
    observation.pane.as_ref().is_some_and(|pane| pane.is_visible)
}
