//! Performs the side effects of a [`SupervisorAction`]. Slow work runs in a child process.

use crate::agent::delivery::wake;
use crate::agent::lifecycle::roster;
use crate::agent::profile::prompt::Prompt;
use crate::agent::{Agent, prompt_queue};
use crate::board::pickup;
use crate::common::error::{Context, Result};
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::caller::AUTOMATIC_PROMPT_PREFIX;
use crate::context::events;
use crate::context::worker::WorkerCommand;
use crate::mail::send::MessageDraft;
use crate::mail::{Address, notification, send};
use crate::watchdog::decide::action::{AgentAlert, SupervisorAction};
use crate::watchdog::input_collection::SupervisionContext;
use crate::watchdog::journal::write_journal_entry;
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::notifier::Notification;
use crate::watchdog::supervisor_state::{PromptRoute, PromptTrigger};

/// Performs the part of `action` that writes to the state database, inside the transaction that stores the decision.
pub fn persist_action(
    app: &AppContext,
    agent: &Agent,
    action: &SupervisorAction,
    context: &SupervisionContext,
) -> Result<()> {
    match action {
        SupervisorAction::WriteJournal(phase, message) => write_journal_entry(app, Some(agent), *phase, message),
        SupervisorAction::SendPrompt(trigger, PromptRoute::Typed) => {
            let prompt = Prompt::new(&build_prompt_text(*trigger, context), false)?;
            prompt_queue::enqueue_held_prompt(app, &agent.id, &prompt)?;
        }
        SupervisorAction::CancelPrompt(_) => prompt_queue::cancel_automatic_prompts(app, agent)?,
        _ => {}
    }
    Ok(())
}

/// Performs the rest of `action`, after the decision is stored. A notification for the user goes to `notifications`.
pub fn execute_action(
    app: &AppContext,
    monitored: &mut MonitoredAgent,
    action: &SupervisorAction,
    context: &SupervisionContext,
    notifications: &mut Vec<Notification>,
) -> Result<()> {
    let agent = &monitored.agent;
    match action {
        SupervisorAction::WriteJournal(..) => Ok(()),
        SupervisorAction::SendPrompt(trigger, route) => send_prompt(app, monitored, *trigger, *route, context),
        SupervisorAction::CancelPrompt(prompt) => cancel_prompt(app, monitored, prompt.trigger),
        SupervisorAction::MarkMailAnnounced(sent_until) => {
            let db = app.open_project_db(&agent.project)?;
            monitored.needs_decision = true; // later mail or a card may be due
            notification::mark_announced(&db, &monitored.get_address(), *sent_until)
        }
        SupervisorAction::ResumeAgent => spawn_resume_worker(monitored),
        SupervisorAction::NotifyUser(alert) => {
            events::record_event(app, &agent.project, "agent.alert", agent.name.as_str(), &alert.to_string());
            let text = format!("{} {alert}", agent.name);
            notifications.push(monitored.build_notification(alert.get_notification_topic(), text));
            Ok(())
        }
        SupervisorAction::NotifyLead(alert) => send_alert_to_lead(app, agent, context.lead, alert),
    }
}

fn build_prompt_text(trigger: PromptTrigger, context: &SupervisionContext) -> String {
    match trigger {
        PromptTrigger::Mail => wake::NEW_MAIL_PROMPT.into(),
        PromptTrigger::Continue => format!(
            "{AUTOMATIC_PROMPT_PREFIX} Your program crashed during a turn and was restarted. \
             Check the state of your work, then continue."
        ),
        PromptTrigger::Reminder => {
            let lead = context.lead.map_or("LEAD", Name::as_str);
            format!(
                "{AUTOMATIC_PROMPT_PREFIX} Your turn ended without mail to your lead. \
                 Report now with `inspan mail send {lead} \"TEXT\" --kind handoff`, or `--kind blocked`."
            )
        }
        PromptTrigger::Pickup => context.next_card.map(pickup::build_pickup_prompt).unwrap_or_default(),
    }
}

fn send_prompt(
    app: &AppContext,
    monitored: &mut MonitoredAgent,
    trigger: PromptTrigger,
    route: PromptRoute,
    context: &SupervisionContext,
) -> Result<()> {
    let agent = &monitored.agent;
    match route {
        PromptRoute::Typed => {
            // `persist_action` queued the prompt, and a connection's own writes do not change its `data_version`.
            monitored.queued_prompt_count += 1;
            prompt_queue::spawn_delivery_worker(&agent.id)
        }
        PromptRoute::Listener => wake::notify_listener(app, agent, &build_prompt_text(trigger, context)),
        PromptRoute::NativeQueue => {
            let text = build_prompt_text(trigger, context);
            wake::enqueue_codex_message(app, agent, context.profile, monitored.get_environment(), &text)
        }
        PromptRoute::AtStop => {
            let db = app.open_project_db(&agent.project)?;
            wake::set_wake_at_stop(&db, &agent.name, &agent.launch, true)?;
            Ok(())
        }
    }
}

fn cancel_prompt(app: &AppContext, monitored: &mut MonitoredAgent, trigger: PromptTrigger) -> Result<()> {
    let agent = &monitored.agent;
    let db = app.open_project_db(&agent.project)?;
    if let Some(card) = monitored.claimed_card.take()
        && trigger == PromptTrigger::Pickup
    {
        pickup::release_claim(&db, &card, Time::now())?;
    }
    let prompt_counts = prompt_queue::count_prompts_by_agent(app)?;
    monitored.queued_prompt_count = prompt_counts.get(&agent.id).map_or(0, |counts| counts.count_pending());
    wake::set_wake_at_stop(&db, &agent.name, &agent.launch, false)?;
    Ok(())
}

/// Resumes the agent on the tmux server and with the environment that it had.
fn spawn_resume_worker(monitored: &MonitoredAgent) -> Result<()> {
    let agent = &monitored.agent;
    let tab = agent.tab.as_ref().with_context(|| format!("agent `{}` has no tab", agent.name))?;
    // `TMUX` has the form `SOCKET,PID,SESSION`, and only the socket selects the server.
    let mut tmux_variable = tab.socket.clone().into_os_string();
    tmux_variable.push(",0,0");
    WorkerCommand::ResumeAgent { project: &agent.project_name, agent: &agent.name }
        .build_command_with_environment(monitored.get_environment())?
        .with_env_variable("TMUX", tmux_variable)
        .spawn_detached()
}

fn send_alert_to_lead(app: &AppContext, agent: &Agent, lead_name: Option<&Name>, alert: &AgentAlert) -> Result<()> {
    let db = app.open_project_db(&agent.project)?;
    let lead = roster::load_roster(&db)?
        .into_iter()
        .find(|member| Some(&member.name) == lead_name)
        .with_context(|| format!("the lead of agent `{}` no longer exists", agent.name))?;
    let recipients = vec![Address::from_agent(lead.name, lead.workspace)];
    let body = format!("`{}` {alert}.", agent.name);
    let draft = MessageDraft { kind: alert.get_message_kind(), ..MessageDraft::from_watchdog(recipients, body) };
    send::store_message(&db, &draft, Time::now())?;
    Ok(())
}
