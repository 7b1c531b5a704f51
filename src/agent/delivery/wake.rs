//! Starts an agent's turn without a keystroke: through a listener hook, Codex's message queue or the `Stop` hook.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::params;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};

use crate::agent::Agent;
use crate::agent::adapter::conversation::load_conversation;
use crate::agent::launch_attribute::LaunchAttribute;
use crate::agent::profile::Profile;
use crate::agent::session::run;
use crate::agent::session::run::{HookEvent, HookReport};
use crate::agent::session::turn::Turn;
use crate::common::error::{Context, Result};
use crate::common::filesystem;
use crate::common::id::{LaunchId, ProjectId};
use crate::common::lock::FileLock;
use crate::common::name::Name;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::db::ProjectDb;
use crate::process::{Command, Environment};

/// The prompt that announces mail. Its prefix tells the agent and the board that it is not from the user.
pub const NEW_MAIL_PROMPT: &str = "[inspan] You have mail. Read it with `inspan mail inbox --archive`, then act on it.";

const PARENT_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// A wake-up that starts a turn does so within this time.
const WAKE_UP_TIMEOUT: Duration = Duration::from_secs(5);
/// A write of up to this many bytes to a pipe is atomic on every system.
const MAX_ATOMIC_WRITE_BYTES: usize = 512;

/// Returns the path of a listener's named pipe.
///
/// It is outside `store_directory`, so that a sandboxed agent cannot write to another agent's pipe.
fn get_pipe_path(store_directory: &Path, launch: &LaunchId) -> Result<PathBuf> {
    let state_directory = store_directory
        .ancestors()
        .nth(2)
        .with_context(|| format!("{} is not inside a state directory", store_directory.display()))?;
    Ok(state_directory.join("wakes").join(launch.as_str()))
}

/// Opens a named pipe without blocking. Returns `None` if it has no listener.
fn open_pipe_writer(path: &Path) -> Option<File> {
    rustix::fs::open(path, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok().map(File::from)
}

fn open_agent_pipe_writer(app: &AppContext, agent: &Agent) -> Option<File> {
    open_pipe_writer(&get_pipe_path(&app.get_project_directory(&agent.project), &agent.launch).ok()?)
}

/// Sends an empty message, at which a listener exits without a wake-up.
fn send_exit_message(mut pipe: File) {
    let _ = pipe.write_all(b"\n"); // the listener may have exited already
}

/// Listens for a wake-up, and returns its text. A hook of the agent runs this in the background.
///
/// Returns `None` if the agent has exited, or a newer listener has replaced this one.
pub fn wait_for_wake_up(store_directory: &Path, launch: &LaunchId) -> Result<Option<String>> {
    let path = get_pipe_path(store_directory, launch)?;
    let parent_pid = rustix::process::getppid();
    filesystem::create_parent_directory(&path)?;
    let temporary_path = path.with_extension(std::process::id().to_string());
    nix::unistd::mkfifo(&temporary_path, nix::sys::stat::Mode::S_IRUSR | nix::sys::stat::Mode::S_IWUSR)?;
    // The pipe is also opened for writing, so that a read never returns end-of-file.
    let mut pipe = File::options().read(true).write(true).open(&temporary_path)?;
    let previous_pipe = open_pipe_writer(&path);
    std::fs::rename(&temporary_path, &path)?;
    if let Some(previous_pipe) = previous_pipe {
        send_exit_message(previous_pipe);
    }
    let poll_timeout = Timespec::try_from(PARENT_CHECK_INTERVAL).ok();
    loop {
        let mut descriptors = [PollFd::new(&pipe, PollFlags::IN)];
        if poll(&mut descriptors, poll_timeout.as_ref()).is_ok_and(|ready_count| ready_count > 0) {
            let mut buffer = [0; MAX_ATOMIC_WRITE_BYTES];
            let byte_count = pipe.read(&mut buffer)?;
            let text = String::from_utf8_lossy(&buffer[..byte_count]).trim().to_owned();
            return Ok((!text.is_empty()).then_some(text));
        }
        if rustix::process::getppid() != parent_pid {
            return Ok(None);
        }
    }
}

/// Returns whether a listener of `agent` is running.
pub fn has_listener(app: &AppContext, agent: &Agent) -> bool {
    open_agent_pipe_writer(app, agent).is_some()
}

/// Acquires the lock to hold during a wake-up.
///
/// Returns `None` while a prompt is being typed, because the wake-up's turn would start before the prompt's.
pub fn try_lock_input(app: &AppContext, agent: &Agent) -> Result<Option<FileLock>> {
    LockKey::AgentInput(&agent.id).try_acquire_lock(app)
}

/// Returns whether a recent wake-up has not yet started its turn, so that the agent only appears idle.
pub fn is_wake_up_pending(app: &AppContext, agent: &Agent) -> Result<bool> {
    let Some(woken_at) = LaunchAttribute::LastWakeUp.read_value(app, agent).map(Time) else { return Ok(false) };
    if Time::now().get_duration_since(woken_at) >= WAKE_UP_TIMEOUT {
        return Ok(false);
    }
    let latest_turn = Turn::find_latest(&*app.open_project_db(&agent.project)?, &agent.name, &agent.launch)?;
    Ok(latest_turn.is_none_or(|turn| turn.started_at < woken_at))
}

/// Wakes `agent` through its listener. `text` is truncated to the size of one atomic write.
pub fn notify_listener(app: &AppContext, agent: &Agent, text: &str) -> Result<()> {
    LaunchAttribute::LastWakeUp.write_value(app, agent, Time::now().0)?;
    let mut pipe = open_agent_pipe_writer(app, agent).with_context(|| format!("`{}` has no listener", agent.name))?;
    Ok(pipe.write_all(&text.as_bytes()[..text.floor_char_boundary(MAX_ATOMIC_WRITE_BYTES)])?)
}

/// Stops the listener of a launch that has ended, and deletes its pipe.
pub fn stop_listener(app: &AppContext, project: &ProjectId, launch: &LaunchId) {
    let Ok(path) = get_pipe_path(&app.get_project_directory(project), launch) else { return };
    if let Some(pipe) = open_pipe_writer(&path) {
        send_exit_message(pipe);
    }
    let _ = std::fs::remove_file(path); // most assistants never create one
}

/// Wakes `agent` through Codex's own message queue. That takes seconds, but leaves a draft in the input untouched.
pub fn enqueue_codex_message(
    app: &AppContext,
    agent: &Agent,
    profile: &Profile,
    environment: Environment,
    text: &str,
) -> Result<()> {
    let name = &agent.name;
    let conversation =
        load_conversation(app, agent, profile)?.with_context(|| format!("`{name}` has no conversation yet"))?;
    let program = profile.find_program(app).with_context(|| format!("the program of `{name}` was not found"))?;
    LaunchAttribute::LastWakeUp.write_value(app, agent, Time::now().0)?;
    Command::with_environment(program, environment)
        .with_args(["queue", "--thread", conversation.id.as_str(), "--message", text])
        .with_working_directory(Path::new("/"))
        .spawn_detached()
}

/// Sets `wake_at_stop` to `is_enabled` for `launch`, and returns whether the value changed.
///
/// While it is set, the next `Stop` hook starts another turn.
pub fn set_wake_at_stop(db: &ProjectDb, agent: &Name, launch: &LaunchId, is_enabled: bool) -> Result<bool> {
    let sql = "UPDATE runs SET wake_at_stop = ?1 WHERE agent = ?2 AND launch = ?3 AND wake_at_stop != ?1";
    Ok(db.run_without_sync(|| db.execute_statement(sql, params![is_enabled, agent, launch]))? > 0)
}

/// Clears `wake_at_stop`, and returns whether it was set. If so, it records the next turn, which no hook reports.
pub fn consume_wake_at_stop(db: &ProjectDb, agent: &Name, launch: &LaunchId) -> Result<bool> {
    let was_set = set_wake_at_stop(db, agent, launch, false)?;
    if was_set {
        let report = HookReport::from_observed_event(HookEvent::PromptSubmitted(NEW_MAIL_PROMPT.into()));
        run::record_hook_report(db, agent, launch, &report, Time::now())?;
    }
    Ok(was_set)
}
