//! The watchdog's main loop. There is one watchdog for each user, and it runs as long as any agent does, or a pull
//! request is open.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};
use std::{mem, thread};

use crate::common::error::{Context, Result};
use crate::common::id::ProjectId;
use crate::common::text::format_count;
use crate::common::time::{Deadline, Time};
use crate::config::Config;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::context::watchdog_process;
use crate::context::watchdog_process::WatchdogProcessInfo;
use crate::context::worker::WorkerCommand;
use crate::merge::conflicts::persistence::load_conflicts;
use crate::process;
use crate::process::Command;
use crate::pull_request::feedback::schedule::list_projects_to_poll;
use crate::service::broker::server::spawn_request_workers;
use crate::service::context::RequestContext;
use crate::watchdog::board_maintenance::BoardMaintenance;
use crate::watchdog::change_handler::handle_agent_change;
use crate::watchdog::change_listener::ChangeListener;
use crate::watchdog::journal::{JournalPhase, write_journal_entry};
use crate::watchdog::monitor::AgentMonitor;
use crate::watchdog::notifier::{Notification, Notifier};
use crate::watchdog::observed_state::Badge;
use crate::watchdog::pull_requests::{PullRequestBadges, load_pull_request_badges, spawn_due_polls};
use crate::watchdog::status_counts::compute_status_counts;
use crate::watchdog::supervision::run_supervision_cycle;

/// A tick is an iteration that also queries tmux for the activity of all panes.
const TICK_INTERVAL: Duration = Duration::from_secs(1);
/// The delay between iterations while a change is imminent, such as a screen update that a hook has announced.
const FAST_POLL_INTERVAL: Duration = Duration::from_millis(30);
/// How long the watchdog runs without agents. An agent's record is written shortly after its tab opens, and a new agent
/// often starts right after the last one exits.
const IDLE_SHUTDOWN_DELAY: Duration = Duration::from_secs(5);
/// The interval between summaries in the journal.
const SUMMARY_INTERVAL: Duration = Duration::from_secs(60);
/// A command that tests whether a watchdog runs holds the lock briefly, so the first attempt to acquire it can fail.
const LOCK_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq)]
enum ShutdownReason {
    /// No agent is running, and no pull request is open.
    Idle,
    StopRequested,
    /// The executable or the config file has changed.
    Outdated,
}

struct Watchdog<'a> {
    app: &'a AppContext,
    change_listener: ChangeListener,
    process_info: WatchdogProcessInfo,
    monitor: AgentMonitor<'a>,
    notifier: Notifier,
    board_maintenance: BoardMaintenance,
    config_modified_at: Option<SystemTime>,
    summarized_at: Instant,
    projects_changed_since_tick: BTreeSet<ProjectId>,
    /// The next iteration runs after [`FAST_POLL_INTERVAL`], even if no database changes.
    needs_immediate_poll: bool,
    has_pull_requests_to_poll: bool,
}

/// Runs the watchdog in this process until it is stopped, or no agent and no open pull request is left.
///
/// Returns immediately if another watchdog is running. If the executable or the config file changes, the process
/// replaces itself and this function does not return.
pub fn run_watchdog(context: &RequestContext) -> Result<()> {
    process::detach_from_terminal();
    let app = context.get_app()?;
    let deadline = Deadline::from_timeout(LOCK_TIMEOUT);
    let Some(watchdog_lock) = LockKey::Watchdog.acquire_lock_with_deadline(app, deadline)? else { return Ok(()) };
    let mut watchdog = Watchdog::new(app)?;
    log::info!("the watchdog started");
    let shutdown_reason = watchdog.run_event_loop();

    let Watchdog { mut monitor, notifier, has_pull_requests_to_poll, .. } = watchdog;
    if shutdown_reason != ShutdownReason::Outdated {
        monitor.clear_all_badges();
    }
    notifier.flush_and_close();
    drop(watchdog_lock);
    log::info!("the watchdog exited");

    match shutdown_reason {
        ShutdownReason::Outdated => {
            let command = WorkerCommand::Watchdog.build_command_with_environment(std::env::vars_os().collect())?;
            Err(command.replace_process())
        }
        ShutdownReason::Idle => {
            // An agent or a push that started during the shutdown found the lock held, and so started no watchdog.
            let has_new_agent = !monitor.refresh_from_databases()?.is_empty() && monitor.has_agents_to_supervise();
            if has_new_agent || !has_pull_requests_to_poll && !list_projects_to_poll(app)?.is_empty() {
                watchdog_process::ensure_watchdog_running(app);
            }
            Ok(())
        }
        ShutdownReason::StopRequested => Ok(()),
    }
}

impl<'a> Watchdog<'a> {
    /// Requires [`LockKey::Watchdog`].
    fn new(app: &'a AppContext) -> Result<Self> {
        // The listener handles signals, so it must exist before other processes can read the pid.
        let change_listener = ChangeListener::new()?;
        Ok(Self {
            app,
            change_listener,
            process_info: watchdog_process::write_process_info(app)?,
            monitor: AgentMonitor::new(app),
            notifier: Notifier::new(&app.config.notify),
            board_maintenance: BoardMaintenance::default(),
            config_modified_at: get_config_modified_time(app),
            summarized_at: Instant::now(),
            projects_changed_since_tick: BTreeSet::new(),
            needs_immediate_poll: false,
            has_pull_requests_to_poll: false,
        })
    }

    fn run_event_loop(&mut self) -> ShutdownReason {
        let app = self.app;
        self.change_listener.watch_directory(&app.directories.state);
        let mut next_tick_at = Instant::now();
        let mut last_needed_at = Instant::now();
        loop {
            let is_tick = Instant::now() >= next_tick_at;
            if self.change_listener.is_shutdown_requested()
                || (is_tick && watchdog_process::load_watchdog_flags(app).is_ok_and(|flags| flags.stopped))
            {
                return ShutdownReason::StopRequested;
            }

            // A failed iteration is retried and triggers no action. The notifications that it collected are still sent.
            let mut notifications = Vec::new();
            let result = self.run_iteration(is_tick, &mut notifications);
            self.monitor.error_log.log_error_once(result.context("a watchdog iteration failed"));
            let result = self.notifier.send_notifications(app, notifications, self.monitor.list_sockets());
            self.monitor.error_log.log_error_once(result.context("cannot send notifications"));

            if is_tick {
                next_tick_at = Instant::now() + TICK_INTERVAL; // relative to now, so that missed ticks are dropped
                let is_needed = self.monitor.has_agents_to_supervise() || self.has_pull_requests_to_poll;
                if is_needed && LockKey::Watchdog.get_path(app).exists() {
                    last_needed_at = Instant::now();
                } else if last_needed_at.elapsed() > IDLE_SHUTDOWN_DELAY {
                    return ShutdownReason::Idle;
                }
                if self.detect_upgrade() {
                    return ShutdownReason::Outdated;
                }
            }
            if self.needs_immediate_poll {
                thread::sleep(FAST_POLL_INTERVAL);
            } else {
                self.change_listener.wait_for_change(next_tick_at);
            }
        }
    }

    fn run_iteration(&mut self, is_tick: bool, notifications: &mut Vec<Notification>) -> Result<()> {
        let is_immediate_poll = mem::take(&mut self.needs_immediate_poll);
        let changed_projects = self.monitor.refresh_from_databases()?;
        if changed_projects.is_empty() && !is_tick && !is_immediate_poll {
            return Ok(());
        }
        for project in &changed_projects {
            self.change_listener.watch_directory(&self.app.get_project_directory(project));
            let result = spawn_request_workers(self.app, project);
            self.monitor.error_log.log_error_once(result.context("cannot serve broker requests"));
            self.projects_changed_since_tick.insert(project.clone());
        }
        if is_tick {
            self.run_project_maintenance();
            let result = self.follow_pull_requests().context("cannot follow the pull requests");
            self.monitor.error_log.log_error_once(result);
        }
        self.observe_and_supervise(is_tick, &changed_projects, notifications)?;
        if self.monitor.has_pending_rechecks() {
            self.observe_and_supervise(false, &[], notifications)?;
        }
        self.monitor.publish_badges()?;
        self.needs_immediate_poll = self.monitor.needs_immediate_poll();

        if self.summarized_at.elapsed() > SUMMARY_INTERVAL {
            self.summarized_at = Instant::now();
            self.monitor.error_log.clear_history();
            // Cards become stale without any write to the database.
            self.projects_changed_since_tick.extend(self.monitor.project_names.keys().cloned());
            write_journal_entry(self.app, None, JournalPhase::Summary, &format_journal_summary(&self.monitor));
        }
        Ok(())
    }

    /// Maintains the boards of the changed projects, and updates the status line's counts.
    fn run_project_maintenance(&mut self) {
        let monitor = &mut self.monitor;
        if !self.projects_changed_since_tick.is_empty() {
            for project in mem::take(&mut self.projects_changed_since_tick) {
                if let Err(error) = self.board_maintenance.run_maintenance(self.app, &project) {
                    log::debug!("{error:#}");
                }
            }
            monitor.non_agent_counts = compute_status_counts(self.app, monitor.project_names.keys());
        }
        let result = load_conflicts(self.app, None).context("cannot count conflicts");
        if let Some(conflicts) = monitor.error_log.log_error_once(result) {
            monitor.non_agent_counts.insert("conflicts".into(), conflicts.len());
        }
    }

    /// Starts the polls that are due, and updates the badges of the pull requests.
    fn follow_pull_requests(&mut self) -> Result<()> {
        self.monitor.pull_request_badges = PullRequestBadges::default();
        self.has_pull_requests_to_poll = spawn_due_polls(self.app)?;
        if self.has_pull_requests_to_poll {
            self.monitor.pull_request_badges = load_pull_request_badges(self.app)?;
        }
        Ok(())
    }

    fn observe_and_supervise(
        &mut self,
        is_tick: bool,
        changed_projects: &[ProjectId],
        notifications: &mut Vec<Notification>,
    ) -> Result<()> {
        let mut change_events = Vec::new();
        let poll_result = self.monitor.poll_agents(is_tick, &mut change_events);
        // A stored change is never detected again, so it is handled even if the rest of the poll failed.
        for event in &change_events {
            if let Some(monitored) = self.monitor.agents.get(&event.agent_id) {
                notifications.extend(handle_agent_change(self.app, monitored, event, self.process_info.started_at));
            }
        }
        poll_result?;
        notifications.extend(run_supervision_cycle(&mut self.monitor, changed_projects)?);
        Ok(())
    }

    /// Returns whether the executable or the config file has changed, and a new watchdog could start with them.
    ///
    /// The executable may be partially written, and the config file may be invalid.
    fn detect_upgrade(&mut self) -> bool {
        let config_modified_at = get_config_modified_time(self.app);
        let has_new_config = mem::replace(&mut self.config_modified_at, config_modified_at) != config_modified_at;
        let has_new_executable = watchdog_process::get_executable_install_time().is_ok_and(|installed_at| {
            installed_at != self.process_info.installed_at
                && Time::now().get_duration_since(installed_at) > TICK_INTERVAL
        });
        (has_new_config || has_new_executable)
            && Config::load_file(&self.app.directories.config_file).is_ok()
            && can_run_executable()
    }
}

fn get_config_modified_time(app: &AppContext) -> Option<SystemTime> {
    app.directories.config_file.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn can_run_executable() -> bool {
    process::get_current_executable().and_then(|path| Command::new(path).with_arg("--version").run_checked()).is_ok()
}

fn format_journal_summary(monitor: &AgentMonitor) -> String {
    let mut badge_counts: BTreeMap<Badge, usize> = BTreeMap::new();
    for monitored in monitor.agents.values() {
        *badge_counts.entry(monitored.get_badge()).or_default() += 1;
    }
    let badge_summaries: Vec<String> = badge_counts.iter().map(|(badge, count)| format!("{count} {badge}")).collect();
    let message_count = monitor.agents.values().map(|monitored| monitored.last_mail_count).sum();
    format!("{}; {} to deliver", badge_summaries.join(", "), format_count(message_count, "message"))
}
