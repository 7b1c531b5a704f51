//! Refuses writes that need a filter or merge driver which is not approved.
//!
//! Continuing without the driver would give a wrong result: for example, it would commit a git-crypt file unencrypted.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::git::config::programs::{ProgramKind, ProgramSetting};
use crate::git::refs::CommitId;
use crate::git::temporary_objects::ScratchIndex;
use crate::git::{Git, join_nul_paths, parse_nul_paths};
use crate::process::Command;

define_error_codes! {
    /// A file needs a filter or merge driver of the repository, which is not approved.
    GIT_DRIVER_NOT_ALLOWED: Refused,
    /// Submodules are nested more than 16 levels deep.
    SUBMODULES_TOO_DEEP: Refused,
}

const MAX_SUBMODULE_DEPTH: usize = 16;

/// The drivers that may not run, by name, each with the setting that defines it.
type UnapprovedDrivers<'a> = BTreeMap<OsString, &'a ProgramSetting>;

impl Git {
    /// Fails if a file in this checkout needs an unapproved filter. Call it before reading or replacing the files.
    pub fn ensure_no_filters_in_checkout(&self) -> Result<()> {
        let filters = self.list_unapproved_drivers(ProgramKind::Filter, None)?;
        if filters.is_empty() {
            return Ok(());
        }
        let paths =
            self.build_command(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).capture_bytes()?;
        self.ensure_no_path_uses_drivers(self.build_command(["check-attr"]), paths, "filter", &filters)
    }

    /// Fails if a file in `commit` needs an unapproved filter or fetch program. Call it before checking out `commit`.
    pub fn ensure_no_filters_in_commit(&self, commit: &CommitId) -> Result<()> {
        self.ensure_objects_available(commit)?;
        let filters = self.list_unapproved_drivers(ProgramKind::Filter, Some(commit))?;
        if filters.is_empty() {
            return Ok(());
        }
        let index = ScratchIndex::from_commit(self, commit)?; // `check-attr --source` needs git 2.40
        let paths = index.build_command(["ls-files", "-z"]).capture_bytes()?;
        self.ensure_no_path_uses_drivers(index.build_command(["check-attr", "--cached"]), paths, "filter", &filters)
    }

    /// Fails if merging or rebasing onto `theirs` in this checkout needs an unapproved filter or merge driver.
    pub fn ensure_no_drivers_required(&self, theirs: &CommitId) -> Result<()> {
        self.ensure_no_filters_in_checkout()?;
        self.ensure_no_filters_in_commit(theirs)?;
        self.ensure_no_merge_drivers(theirs)
    }

    /// Fails if a file that both `HEAD` and `theirs` changed needs an unapproved merge driver.
    pub fn ensure_no_merge_drivers(&self, theirs: &CommitId) -> Result<()> {
        let drivers = self.list_unapproved_drivers(ProgramKind::MergeDriver, Some(theirs))?;
        if drivers.is_empty() {
            return Ok(());
        }
        let list_changed_paths = |range: String| {
            self.build_diff_command(["--name-only", "--no-renames", "-z", &range, "--"]).capture_bytes()
        };
        let our_paths: BTreeSet<PathBuf> =
            parse_nul_paths(&list_changed_paths(format!("{theirs}...HEAD"))?).into_iter().collect();
        let their_paths = parse_nul_paths(&list_changed_paths(format!("HEAD...{theirs}"))?);
        let common_paths = join_nul_paths(their_paths.iter().filter(|path| our_paths.contains(*path)));
        let index = ScratchIndex::from_commit(self, theirs)?;
        for check_attr in [self.build_command(["check-attr"]), index.build_command(["check-attr", "--cached"])] {
            self.ensure_no_path_uses_drivers(check_attr, common_paths.clone(), "merge", &drivers)?;
        }
        Ok(())
    }

    /// Returns the option for a diff that the user reads: it converts files to text unless a converter is unapproved.
    pub fn get_textconv_option(&self) -> &'static str {
        if self.guard.find_unapproved(ProgramKind::Textconv).is_some() { "--no-textconv" } else { "--textconv" }
    }

    /// Returns the drivers of `kind` that are not approved, or whose script has an unapproved version in `commit`.
    fn list_unapproved_drivers(&self, kind: ProgramKind, commit: Option<&CommitId>) -> Result<UnapprovedDrivers<'_>> {
        let mut settings = Vec::from_iter(self.guard.unapproved_settings.iter().filter(|setting| setting.kind == kind));
        for setting in self.guard.approved_settings.iter().filter(|setting| setting.kind == kind) {
            if let Some(commit) = commit
                && self.has_unapproved_script(setting, commit)?
            {
                settings.push(setting);
            }
        }
        Ok(settings.into_iter().filter_map(|setting| Some((setting.key.subsection.clone()?, setting))).collect())
    }

    /// Returns whether checking out `commit` would replace a script of `setting` with an unapproved version.
    fn has_unapproved_script(&self, setting: &ProgramSetting, commit: &CommitId) -> Result<bool> {
        let roots = self.policy.primary_checkout.as_deref().into_iter().chain([self.get_hook_root()]);
        for path in BTreeSet::from_iter(roots.flat_map(|root| Self::find_setting_script_paths(setting, root))) {
            let blob =
                self.build_command(["cat-file", "blob", &format!("{commit}:{}", path.display())]).capture_output()?;
            let digest = hex::encode(Sha256::digest(&blob.stdout));
            if blob.status.success()
                && self.policy.approvals.find_index(&self.policy.format_file_name(&path), &digest).is_none()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn ensure_no_path_uses_drivers(
        &self,
        check_attr: Command,
        paths: Vec<u8>,
        attribute: &str,
        drivers: &UnapprovedDrivers,
    ) -> Result<()> {
        let names = drivers.keys().cloned().collect();
        let Some((path, name)) = list_paths_using_drivers(check_attr, paths, attribute, &names)?.into_iter().next()
        else {
            return Ok(());
        };
        let message = format!(
            "{} needs the repository's {attribute} driver `{}`, which is not approved",
            self.policy.format_file_name(&path),
            name.display()
        );
        Err(Diagnostic::new(GIT_DRIVER_NOT_ALLOWED, message).with_hint(self.format_setting_hint(drivers[&name])).into())
    }

    /// Links the keys of git-crypt into this checkout's git directory, because git-crypt looks for them only there.
    pub(super) fn share_git_crypt_keys(&self) {
        let is_git_crypt = |setting: &ProgramSetting| setting.get_last_value().contains("git-crypt");
        if !self.guard.approved_settings.iter().any(is_git_crypt) {
            return;
        }
        let owner = self.open_primary_checkout().filter(|primary| primary.common_dir != self.common_dir);
        let target = owner.map_or_else(|| Path::new("../..").into(), |primary| primary.common_dir).join("git-crypt");
        if self.git_dir.join(&target).is_dir() && (target.is_absolute() || self.git_dir != self.common_dir) {
            // This fails if the link exists. After any other failure, git-crypt reports the missing key.
            let _ = std::os::unix::fs::symlink(target, self.git_dir.join("git-crypt"));
        }
    }

    /// Returns this checkout with the unapproved programs of its submodules disabled too, because `status` and `add`
    /// run git inside them.
    pub fn with_submodules_guarded(&self) -> Result<Self> {
        let mut guard = (*self.guard).clone();
        for submodule in self.open_nested_repositories()? {
            guard.add_submodule_overrides(&submodule.guard);
        }
        Ok(Self { guard: Arc::new(guard), ..self.clone() })
    }

    /// Opens every repository that the index of this checkout, or of one of those repositories, has a gitlink to.
    pub fn open_nested_repositories(&self) -> Result<Vec<Self>> {
        let mut repositories = Vec::new();
        let mut pending = vec![(self.clone(), 0)];
        while let Some((parent, depth)) = pending.pop() {
            if depth > MAX_SUBMODULE_DEPTH {
                let root = self.get_working_directory().display();
                let message = format!("submodules nest more than {MAX_SUBMODULE_DEPTH} deep in {root}");
                return Err(Diagnostic::new(SUBMODULES_TOO_DEEP, message).into());
            }
            for path in parent.list_submodule_paths()? {
                if let Some(submodule) = parent.open_submodule(&path)? {
                    repositories.push(submodule.clone());
                    pending.push((submodule, depth + 1));
                }
            }
        }
        Ok(repositories)
    }

    /// Returns the paths of the submodules in the index.
    pub fn list_submodule_paths(&self) -> Result<Vec<PathBuf>> {
        Ok(self.list_index_entries()?.into_iter().filter(|entry| entry.is_submodule).map(|entry| entry.path).collect())
    }
}

/// Returns each of `paths` (`-z` input) whose `attribute` names one of `drivers`, with that driver.
pub(super) fn list_paths_using_drivers(
    check_attr: Command,
    paths: Vec<u8>,
    attribute: &str,
    drivers: &BTreeSet<OsString>,
) -> Result<Vec<(PathBuf, OsString)>> {
    let output = check_attr.with_args(["-z", "--stdin", attribute]).with_stdin(paths).capture_bytes()?;
    let fields: Vec<&OsStr> = output.split(|&byte| byte == 0).map(OsStr::from_bytes).collect();
    let matching_entries = fields.as_chunks::<3>().0.iter().filter(|entry| drivers.contains(entry[2]));
    Ok(matching_entries.map(|entry| (entry[0].into(), entry[2].into())).collect())
}
