//! Delivers notifications to the user through the configured channels.
//!
//! Each kind of delivery has its own thread, because an external program can hang.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::thread::JoinHandle;
use std::time::Duration;

use rustix::fs::OFlags;

use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::text::{format_excerpt, format_list};
use crate::common::time::PollBackoff;
use crate::config::notify::{NotificationChannel, NotificationTopic, NotifySettings};
use crate::context::app::AppContext;
use crate::process::Command;
use crate::tmux::Tmux;

const NOTIFY_COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
const FLUSH_POLL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_QUEUED_BATCH_COUNT: usize = 1000;
/// The number of notifications that the summary of a batch quotes.
const MAX_SUMMARIZED_COUNT: usize = 3;
const MAX_DESKTOP_TEXT_LENGTH: usize = 300;
const MAX_COMMAND_MESSAGE_LENGTH: usize = 500;

/// A message for the user.
#[derive(Clone, Debug)]
pub struct Notification {
    pub topic: NotificationTopic,
    pub project: Name,
    /// The name of the agent or sender that it concerns.
    pub subject: String,
    pub text: String,
    /// The subject's pane is visible in a tmux client, so tmux need not show the notification.
    pub is_visible: bool,
}

/// The notifications of one iteration, and the tmux servers on which to show them.
#[derive(Clone)]
struct NotificationBatch {
    notifications: Vec<Notification>,
    servers: Vec<Tmux>,
}

type DeliveryFunction = fn(&NotifySettings, &NotificationBatch) -> Result<()>;

struct DeliveryWorker {
    sender: SyncSender<NotificationBatch>,
    thread: JoinHandle<()>,
}

/// Passes notifications to the delivery threads without blocking.
pub struct Notifier {
    enabled_topics: Vec<NotificationTopic>,
    workers: [DeliveryWorker; 3],
}

impl Notifier {
    /// Starts the delivery threads.
    pub fn new(settings: &NotifySettings) -> Self {
        let functions: [DeliveryFunction; 3] = [notify_via_tmux, notify_via_desktop, notify_via_command];
        let workers = functions.map(|deliver_batch| spawn_delivery_worker(settings.clone(), deliver_batch));
        Self { enabled_topics: settings.on.clone(), workers }
    }

    /// Queues the notifications of enabled topics as one batch, for the servers at `sockets` and the default server.
    pub fn send_notifications(
        &self,
        app: &AppContext,
        mut notifications: Vec<Notification>,
        sockets: Vec<PathBuf>,
    ) -> Result<()> {
        notifications.retain(|notification| self.enabled_topics.contains(&notification.topic));
        if notifications.is_empty() {
            return Ok(());
        }
        let mut sockets = BTreeSet::from_iter(sockets);
        sockets.insert(app.get_tmux()?.get_socket().to_owned());
        let servers = sockets.iter().map(|socket| app.get_tmux_at_socket(socket)).collect::<Result<_>>()?;
        let batch = NotificationBatch { notifications, servers };
        for worker in &self.workers {
            if worker.sender.try_send(batch.clone()).is_err() {
                log::warn!("dropped a batch of notifications: the queue of a delivery thread is full");
            }
        }
        Ok(())
    }

    /// Closes the queues, and waits up to [`FLUSH_TIMEOUT`] for the threads to deliver what is queued.
    pub fn flush_and_close(self) {
        let threads = self.workers.map(|worker| worker.thread); // drops the senders
        let backoff = PollBackoff::with_max_interval(FLUSH_POLL_INTERVAL);
        while !threads.iter().all(JoinHandle::is_finished) && backoff.get_elapsed() < FLUSH_TIMEOUT {
            backoff.sleep_until_next_poll();
        }
    }
}

fn spawn_delivery_worker(settings: NotifySettings, deliver_batch: DeliveryFunction) -> DeliveryWorker {
    let (sender, receiver) = sync_channel(MAX_QUEUED_BATCH_COUNT);
    let thread = thread::spawn(move || {
        for batch in receiver {
            if let Err(error) = deliver_batch(&settings, &batch) {
                log::warn!("cannot deliver a notification: {error:#}");
            }
        }
    });
    DeliveryWorker { sender, thread }
}

/// Joins the texts into one line, or returns `None` if there are none.
fn summarize_notifications<'a>(notifications: impl Iterator<Item = &'a Notification>) -> Option<String> {
    let texts: Vec<&str> = notifications.map(|notification| notification.text.as_str()).collect();
    (!texts.is_empty()).then(|| format_list(&texts, MAX_SUMMARIZED_COUNT))
}

fn notify_via_tmux(settings: &NotifySettings, batch: &NotificationBatch) -> Result<()> {
    let is_message_enabled = settings.via.contains(&NotificationChannel::Tmux);
    let is_bell_enabled = settings.via.contains(&NotificationChannel::Bell);
    if !is_message_enabled && !is_bell_enabled {
        return Ok(());
    }
    let hidden_notifications = batch.notifications.iter().filter(|notification| !notification.is_visible);
    let Some(summary) = summarize_notifications(hidden_notifications) else { return Ok(()) };
    for tmux in &batch.servers {
        for client in tmux.list_clients()?.iter().filter(|client| client.name.starts_with("/dev/")) {
            if is_message_enabled {
                tmux.display_message(&client.name, &format!("inspan: {summary}"))?;
            }
            if is_bell_enabled {
                write_terminal_bell(&client.name)?;
            }
        }
    }
    Ok(())
}

fn write_terminal_bell(tty_path: &str) -> Result<()> {
    let flags = OFlags::NOCTTY | OFlags::NONBLOCK;
    let mut terminal = File::options().write(true).custom_flags(flags.bits() as i32).open(tty_path)?;
    Ok(terminal.write_all(b"\x07")?)
}

fn notify_via_desktop(settings: &NotifySettings, batch: &NotificationBatch) -> Result<()> {
    if !settings.via.contains(&NotificationChannel::Desktop) {
        return Ok(());
    }
    let Some(summary) = summarize_notifications(batch.notifications.iter()) else { return Ok(()) };
    let text = format_excerpt(&summary, MAX_DESKTOP_TEXT_LENGTH);
    let command = if cfg!(target_os = "macos") {
        let script =
            ["-e", "on run argv", "-e", "display notification (item 1 of argv) with title \"inspan\"", "-e", "end run"];
        Command::new("osascript").with_args(script).with_args(["--", &text])
    } else {
        // notify-send parses the body as markup.
        let body = text.replace('&', "&amp;").replace('<', "&lt;");
        Command::new("notify-send").with_args(["--app-name=inspan", "--", "inspan", &body])
    };
    command.with_timeout(NOTIFY_COMMAND_TIMEOUT).run_checked()
}

/// Runs `notify.command` for every notification, even after a failure, and returns the first error.
fn notify_via_command(settings: &NotifySettings, batch: &NotificationBatch) -> Result<()> {
    let Some(script) = &settings.command else { return Ok(()) };
    let mut batch_result = Ok(());
    for notification in &batch.notifications {
        let result = Command::new("sh")
            .with_args(["-c", script])
            .with_label("the notify command")
            .with_timeout(NOTIFY_COMMAND_TIMEOUT)
            .with_env_variable("INSPAN_NOTIFY_TOPIC", notification.topic.to_string())
            .with_env_variable("INSPAN_NOTIFY_PROJECT", notification.project.as_str())
            .with_env_variable("INSPAN_NOTIFY_SUBJECT", &notification.subject)
            .with_env_variable("INSPAN_NOTIFY_MESSAGE", format_excerpt(&notification.text, MAX_COMMAND_MESSAGE_LENGTH))
            .run_checked();
        batch_result = batch_result.and(result);
    }
    batch_result
}
