//! Runs the process of one hook, with a timeout and a limit on the output that is kept.

use std::ffi::OsString;
use std::time::Duration;

use strum::VariantArray;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::format_byte_size;
use crate::common::time::Deadline;
use crate::git::Git;
use crate::git::hooks::discovery::{Hook, HookProgram};
use crate::git::hooks::event::HookEvent;
use crate::git::isolation::remove_foreign_paths;
use crate::process::stream::{ProcessGroup, to_shell_exit_code};
use crate::process::{Command, Environment};

define_error_codes! {
    /// A git hook failed or exceeded `git.hook-timeout-seconds`. The message has its output.
    GIT_HOOK_REJECTED: Refused,
}

/// The variables that git sets for a hook. `GIT_DIR` and `GIT_WORK_TREE` are omitted, as in a primary checkout.
const HOOK_VARIABLES: [&str; 5] = ["GIT_INDEX_FILE", "GIT_EDITOR", "GIT_EXEC_PATH", "GIT_PREFIX", "GIT_REFLOG_ACTION"];
const MAX_HEAD_BYTES: usize = 2 << 10;
const MAX_TAIL_BYTES: usize = 6 << 10;

impl Git {
    /// Runs `hook`, and fails with its output unless it succeeds.
    pub(super) fn execute_hook(&self, hook: &Hook, event: HookEvent, args: &[OsString], stdin: &[u8]) -> Result<()> {
        // The shell runs a script without a `#!` line, as git does.
        let shell_args: [OsString; 2] = match &hook.program {
            HookProgram::File(path) => [r#"exec "$0" "$@""#.into(), path.into()],
            HookProgram::ShellCommand(command) => [format!(r#"{command} "$@""#).into(), command.into()],
            HookProgram::Lfs => [format!(r#"exec "$0" {event} "$@""#).into(), "git-lfs".into()],
            HookProgram::Removed => return Ok(()),
        };
        let timeout = self.policy.hook_timeout.unwrap_or(Duration::from_secs(u32::MAX.into()));
        let command = Command::with_environment("/bin/sh", self.build_hook_environment(hook)?)
            .with_label(format!("the {event} hook"))
            .with_working_directory(self.get_hook_root())
            .with_timeout(timeout)
            .with_stdin(stdin)
            .with_arg("-c")
            .with_args(shell_args)
            .with_args(args);
        let deadline = Deadline::from_timeout(timeout);
        let mut output = BoundedOutput::default();
        let failure = match command.stream_output(ProcessGroup::Inherited, &mut |bytes| output.append_bytes(bytes)) {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => format!("failed with exit status {}", to_shell_exit_code(status)),
            Err(_) if deadline.has_expired() => {
                format!("exceeded its timeout of {} s, and was terminated", timeout.as_secs())
            }
            Err(error) => return Err(error),
        };
        let text = output.format_text();
        let separator = if text.is_empty() { "" } else { ":\n" };
        let message = format!("the {event} hook `{}` {failure}{separator}{text}", hook.name);
        Err(Diagnostic::new(GIT_HOOK_REJECTED, message).into())
    }

    /// Builds the environment of `hook`. Its git commands see the real hooks directory only if every hook is approved.
    fn build_hook_environment(&self, hook: &Hook) -> Result<Environment> {
        // git-lfs installs its hooks wherever it finds a hooks directory.
        let mut exposes_hooks = hook.program != HookProgram::Lfs;
        for &event in HookEvent::VARIANTS {
            exposes_hooks = exposes_hooks
                && self.list_hooks(event)?.iter().all(|hook| self.find_unapproved_content(hook).is_none());
        }
        let has_submodules = self.work_tree.as_ref().is_some_and(|root| root.join(".gitmodules").exists());
        let guard = if has_submodules { self.with_submodules_guarded()?.guard } else { self.guard.clone() };
        let mut environment = guard.build_hook_environment(exposes_hooks);
        remove_foreign_paths(&mut environment, self.get_hook_root());
        environment.extend(HOOK_VARIABLES.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        Ok(environment)
    }
}

/// The start and the end of a hook's output.
#[derive(Default)]
struct BoundedOutput {
    bytes: Vec<u8>,
    omitted_byte_count: usize,
}

impl BoundedOutput {
    fn append_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        if let excess_byte_count @ 1.. = self.bytes.len().saturating_sub(MAX_HEAD_BYTES + MAX_TAIL_BYTES) {
            self.bytes.drain(MAX_HEAD_BYTES..MAX_HEAD_BYTES + excess_byte_count);
            self.omitted_byte_count += excess_byte_count;
        }
    }

    /// Formats the output without terminal escape sequences.
    fn format_text(&self) -> String {
        let mut bytes = self.bytes.clone();
        if self.omitted_byte_count > 0 {
            let marker = format!("\n[{} omitted]\n", format_byte_size(self.omitted_byte_count as u64));
            bytes.splice(MAX_HEAD_BYTES..MAX_HEAD_BYTES, marker.into_bytes());
        }
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        text.replace("\r\n", "\n").replace('\r', "\n").trim_end().to_owned()
    }
}
