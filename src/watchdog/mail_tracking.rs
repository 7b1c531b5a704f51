//! Detects new mail for the agents and for the user.

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::config::notify::NotificationTopic;
use crate::context::app::AppContext;
use crate::context::caller::HUMAN_NAME;
use crate::db::ProjectDb;
use crate::mail::notification::UnannouncedMessage;
use crate::mail::{Address, notification};
use crate::watchdog::decide::input::PendingMailSummary;
use crate::watchdog::monitor::AgentMonitor;
use crate::watchdog::monitored_agent::MonitoredAgent;
use crate::watchdog::notifier::Notification;

/// Invalidates the mail summary of each agent that has new mail, and returns notifications for the user's new mail.
pub fn process_new_mail(
    monitor: &mut AgentMonitor,
    db: &ProjectDb,
    project_id: &ProjectId,
    project_name: &Name,
) -> Result<Vec<Notification>> {
    let latest_id = notification::get_latest_message_id(db)?;
    let recipients = match monitor.latest_message_ids.get(project_id) {
        Some(&known_id) if known_id == latest_id => return Ok(Vec::new()),
        Some(&known_id) => notification::list_recipients_after(db, known_id)?,
        // On the first call for a project, none of its agents has a summary to invalidate.
        None => vec![Address::from_user()],
    };
    for monitored in monitor.agents.values_mut().filter(|monitored| recipients.contains(&monitored.get_address())) {
        monitored.pending_mail = None;
    }
    let notifications =
        if recipients.contains(&Address::from_user()) { process_user_mail(db, project_name)? } else { Vec::new() };
    monitor.latest_message_ids.insert(project_id.clone(), latest_id);
    Ok(notifications)
}

/// Summarizes the unread messages that have not been announced to the agent.
pub fn summarize_pending_mail(app: &AppContext, monitored: &MonitoredAgent) -> Result<PendingMailSummary> {
    let db = app.open_project_db(&monitored.agent.project)?;
    let messages = notification::list_unannounced_messages(&db, &monitored.get_address())?;
    Ok(PendingMailSummary {
        message_count: messages.len(),
        has_user_message: messages.iter().any(|message| message.sender.matches_ignore_case(HUMAN_NAME)),
        latest_urgent_id: messages.iter().rfind(|message| message.is_urgent).map_or(0, |message| message.id),
    })
}

/// Marks the user's new messages as announced, and returns a notification for each.
fn process_user_mail(db: &ProjectDb, project: &Name) -> Result<Vec<Notification>> {
    let user = Address::from_user();
    let messages = notification::list_unannounced_messages(db, &user)?;
    if let Some(latest_sent_at) = messages.iter().map(|message| message.sent_at).max() {
        notification::mark_announced(db, &user, latest_sent_at)?;
    }
    Ok(messages.iter().map(|message| build_mail_notification(project, message)).collect())
}

fn build_mail_notification(project: &Name, message: &UnannouncedMessage) -> Notification {
    let sender = &message.sender;
    Notification {
        topic: NotificationTopic::Alert,
        project: project.clone(),
        subject: sender.to_string(),
        text: format!("{sender} sent you {}", if message.is_urgent { "urgent mail" } else { "mail" }),
        is_visible: false,
    }
}
