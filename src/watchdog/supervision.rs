//! Runs the decision for each agent that needs one, stores its result, and then executes its actions.

use std::collections::HashMap;
use std::mem;

use crate::agent::delivery::wake;
use crate::agent::{Agent, AgentState};
use crate::board::{Card, pickup};
use crate::common::error::{Context, Result};
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::common::text::format_count;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::watchdog_process;
use crate::team::load_leads_by_worker;
use crate::watchdog::actions::{execute_action, persist_action};
use crate::watchdog::decide::action::SupervisorAction;
use crate::watchdog::decide::decide_actions;
use crate::watchdog::decide::input::DecisionInput;
use crate::watchdog::input_collection::{SupervisionContext, collect_decision_input};
use crate::watchdog::journal::{JournalPhase, write_journal_entry};
use crate::watchdog::mail_tracking::{process_new_mail, summarize_pending_mail};
use crate::watchdog::monitor::AgentMonitor;
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::notifier::Notification;
use crate::watchdog::persistence;
use crate::watchdog::supervisor_state::{PromptRoute, PromptTrigger};

/// Supervises all agents once, and returns the notifications for the user.
///
/// An error in one project or agent is logged, and does not affect the others.
pub fn run_supervision_cycle(monitor: &mut AgentMonitor, changed_projects: &[ProjectId]) -> Result<Vec<Notification>> {
    let app = monitor.app;
    let is_paused = watchdog_process::load_watchdog_flags(app)?.paused;
    let leads = load_leads_by_worker(app)?;
    let mut notifications = Vec::new();
    let card_owners_by_project = scan_projects(monitor, &mut notifications);

    for monitored in monitor.agents.values_mut() {
        let is_decision_requested = mem::take(&mut monitored.needs_decision);
        let agent = &monitored.agent;
        let Some(card_owners) = card_owners_by_project.get(&agent.project) else { continue };
        let may_have_card = card_owners.iter().any(|owner| owner.matches_ignore_case(agent.name.as_str()));
        let may_have_new_card = may_have_card && monitored.is_safe_to_type && changed_projects.contains(&agent.project);
        // The mail of an exited agent needs no action until more arrives.
        let may_have_mail =
            monitored.pending_mail.is_none_or(|mail| mail.message_count > 0 && monitored.state != AgentState::Exited);
        if !(is_decision_requested || may_have_mail || may_have_new_card || monitored.needs_periodic_decision()) {
            continue;
        }

        let next_card =
            if may_have_card && monitored.state == AgentState::Idle { find_next_card(app, agent) } else { None };
        let lead = leads.get(&agent.id);
        let result = monitor.observer.get_profile(agent).and_then(|profile| {
            if may_have_mail {
                monitored.pending_mail = Some(summarize_pending_mail(app, monitored)?);
            }
            let context = SupervisionContext { profile: &profile, lead, next_card: next_card.as_ref(), is_paused };
            run_agent_supervision(app, monitored, &context, &mut notifications)
        });
        let result = result.with_context(|| format!("cannot supervise agent `{}`", monitored.agent.name));
        monitor.error_log.log_error_once(result);
    }
    Ok(notifications)
}

/// Processes each project's new mail, and returns the owners of its `todo` cards. Unreadable projects are omitted.
fn scan_projects(monitor: &mut AgentMonitor, notifications: &mut Vec<Notification>) -> HashMap<ProjectId, Vec<Name>> {
    let app = monitor.app;
    let mut card_owners_by_project = HashMap::new();
    for (project_id, project_name) in monitor.project_names.clone() {
        let result = app.open_project_db(&project_id).and_then(|db| {
            notifications.extend(process_new_mail(monitor, &db, &project_id, &project_name)?);
            Ok(if app.config.board.auto_pickup {
                pickup::list_todo_owners(&db).unwrap_or_default()
            } else {
                Vec::new()
            })
        });
        let result = result.with_context(|| format!("cannot supervise project `{project_name}`"));
        if let Some(card_owners) = monitor.error_log.log_error_once(result) {
            card_owners_by_project.insert(project_id, card_owners);
        }
    }
    card_owners_by_project
}

/// An unreadable board counts as empty, so that the agent still receives its mail.
fn find_next_card(app: &AppContext, agent: &Agent) -> Option<Card> {
    let db = app.open_project_db(&agent.project).ok()?;
    pickup::find_next_card(&db, &agent.name, Time::now()).ok()?
}

/// Decides for one agent, and executes the decision. A decision that is discarded before it is stored has no effect.
fn run_agent_supervision(
    app: &AppContext,
    monitored: &mut MonitoredAgent,
    context: &SupervisionContext,
    notifications: &mut Vec<Notification>,
) -> Result<()> {
    let now = Time::now();
    let Some(input) = collect_decision_input(app, monitored, context, now)? else { return Ok(()) };
    let (next_state, actions) = decide_actions(&monitored.supervisor_state, &input, &app.config.watchdog, now);
    // A decision sends at most one prompt.
    let prompt = actions.iter().find_map(|action| match action {
        SupervisorAction::SendPrompt(trigger, route) => Some((*trigger, *route)),
        _ => None,
    });
    let was_rechecked = mem::take(&mut monitored.recheck_requested);
    if prompt.is_some() && !was_rechecked {
        monitored.request_recheck();
        return Ok(());
    }

    // These routes start a turn at once, which must not happen while another process types a prompt.
    let _input_lock = if let Some((_, PromptRoute::Listener | PromptRoute::NativeQueue)) = prompt {
        let Some(lock) = wake::try_lock_input(app, &monitored.agent)? else {
            monitored.needs_decision = true;
            return Ok(());
        };
        Some(lock)
    } else {
        None
    };
    record_mail_count(app, monitored, &input);

    let agent = &monitored.agent;
    if let Some((PromptTrigger::Pickup, _)) = prompt
        && let Some(card) = context.next_card
    {
        let db = app.open_project_db(&agent.project)?;
        monitored.claimed_card = pickup::claim_next_card(&db, &agent.name, &card.id, now)?;
        if monitored.claimed_card.is_none() {
            return Ok(()); // the card has changed since it was selected
        }
    }
    if next_state != monitored.supervisor_state {
        // One transaction holds the state and a typed prompt, so that a killed watchdog leaves both or neither.
        app.state_db.run_without_sync(|| {
            app.state_db.run_transaction(|| {
                persistence::save_supervisor_state(app, agent, &next_state)?;
                actions.iter().try_for_each(|action| persist_action(app, agent, action, context))
            })
        })?;
        monitored.supervisor_state = next_state;
    }
    for action in &actions {
        if let Err(error) = execute_action(app, monitored, action, context, notifications) {
            let message = format!("the action failed: {error:#}");
            write_journal_entry(app, Some(&monitored.agent), JournalPhase::Result, &message);
        }
    }
    Ok(())
}

/// Updates `last_mail_count`, with a journal entry if it has increased.
fn record_mail_count(app: &AppContext, monitored: &mut MonitoredAgent, input: &DecisionInput) {
    let message_count = input.pending_mail.message_count;
    if message_count > monitored.last_mail_count {
        let message = format!("it has {}, and is {}", format_count(message_count, "new message"), input.state);
        write_journal_entry(app, Some(&monitored.agent), JournalPhase::Observe, &message);
    }
    monitored.last_mail_count = message_count;
}
