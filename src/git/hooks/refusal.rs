//! Decides which hooks run, and refuses an operation that an unapproved hook or signing setting could reject.

use strum::VariantArray;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::text::quote_shell_word;
use crate::git::Git;
use crate::git::approval::ProgramContent;
use crate::git::config::programs::ProgramSetting;
use crate::git::hooks::discovery::{Hook, HookProgram};
use crate::git::hooks::event::{GitOperation, HookEvent, Verification};

define_error_codes! {
    /// A hook or a signing setting of the repository applies to the operation, and is not approved.
    GIT_PROGRAM_NOT_APPROVED: Refused,
}

/// The hooks of one event, by whether they run.
#[derive(Default)]
pub(super) struct HookSelection {
    pub runnable_hooks: Vec<Hook>,
    /// A warning for each unapproved hook that cannot reject the operation, and so is skipped.
    pub warnings: Vec<Diagnostic>,
}

impl Git {
    /// Fails if `operation` in this checkout depends on a hook or a signing setting that is not approved.
    pub fn ensure_operation_approved(&self, operation: GitOperation) -> Result<()> {
        if self.options.verification == Verification::Skip {
            return Ok(());
        }
        if let Some(setting) = self.find_unapproved_signing_setting(operation) {
            let message = format!("the repository's signing setting `{}` is not approved", setting.key);
            return Err(self.build_refusal(message).into());
        }
        let mut events = operation.list_events().into_iter().filter(|event| event.can_reject());
        events.try_for_each(|event| self.select_hooks(event).map(drop))
    }

    /// Returns whether a hook other than git-lfs's would run for `event`. It fails if that hook could reject the
    /// operation and is not approved.
    pub fn has_hook(&self, event: HookEvent) -> Result<bool> {
        Ok(self.select_hooks(event)?.runnable_hooks.iter().any(|hook| hook.program != HookProgram::Lfs))
    }

    /// Returns every setting and file of this checkout's repository that needs approval, whether or not it has one.
    pub fn list_program_contents(&self) -> Result<Vec<ProgramContent>> {
        let mut contents = Vec::new();
        for setting in self.iter_program_settings() {
            contents.push(self.to_setting_content(setting));
            contents.extend(self.list_setting_scripts(setting)?);
        }
        for &event in HookEvent::VARIANTS {
            contents.extend(self.list_hooks(event)?.into_iter().flat_map(|hook| hook.contents));
        }
        Ok(contents)
    }

    /// Returns the hooks that run for `event`, and fails if an unapproved one could reject the operation.
    pub(super) fn select_hooks(&self, event: HookEvent) -> Result<HookSelection> {
        let is_verifying = self.options.verification == Verification::Verify;
        let mut selection = HookSelection::default();
        let is_skipped = !is_verifying && event.is_verification();
        for hook in self.list_hooks(event)? {
            match self.find_unapproved_content(&hook) {
                // git-lfs's hook uploads files, and verifies nothing.
                _ if is_skipped && hook.program != HookProgram::Lfs => {}
                None if hook.program == HookProgram::Removed => {}
                None => selection.runnable_hooks.push(hook),
                Some(_) if !is_verifying => {}
                Some(content) => {
                    let is_changed = self.policy.approvals.0.iter().any(|(name, _)| *name == content.name);
                    let state = if is_changed { "has changed since it was approved" } else { "is not approved" };
                    let cause = format!("`{}` {state}", content.name);
                    if event.can_reject() {
                        return Err(self.build_refusal(format!("the {event} hook cannot run: {cause}")).into());
                    }
                    let warning =
                        Diagnostic::new(GIT_PROGRAM_NOT_APPROVED, format!("skipped the {event} hook: {cause}"));
                    selection.warnings.push(warning.with_hint(self.format_approval_hint()));
                }
            }
        }
        Ok(selection)
    }

    fn build_refusal(&self, message: String) -> Diagnostic {
        let hint = format!("{}, or skip it with `--no-verify`", self.format_approval_hint());
        Diagnostic::new(GIT_PROGRAM_NOT_APPROVED, message).with_hint(hint)
    }

    /// Formats the hint that names the command that approves `setting` and its script files.
    pub(in crate::git) fn format_setting_hint(&self, setting: &ProgramSetting) -> String {
        if self.is_setting_approved(setting) {
            // The unapproved version of its script is in a commit that is not checked out here.
            "check out the branch that changes its script, and approve that with `inspan trust allow [WORKSPACE]`"
                .into()
        } else {
            self.format_approval_hint()
        }
    }

    /// Formats the hint that names the command that approves this checkout's programs. It names the workspace only if
    /// an approval of the primary checkout would not cover them.
    fn format_approval_hint(&self) -> String {
        let is_bare = self.policy.primary_checkout.is_none() && self.policy.submodule_path.as_os_str().is_empty();
        let primary = if is_bare { Some(self.to_repository()) } else { self.open_primary_checkout() };
        let primary_contents = primary.and_then(|git| git.with_loaded_config().ok()?.list_program_contents().ok());
        let primary_contents = primary_contents.unwrap_or_default();
        let is_covered = |content: &ProgramContent| self.is_approved(content) || primary_contents.contains(content);
        let argument = if self.list_program_contents().unwrap_or_default().iter().all(is_covered) {
            String::new()
        } else {
            format!(" {}", self.options.workspace_name.as_deref().map_or("WORKSPACE".into(), quote_shell_word))
        };
        format!("review and approve it with `inspan trust allow{argument}`")
    }
}
