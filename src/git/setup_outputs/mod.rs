//! Keeps the untracked files that a setup script created from counting as the checkout's work.
//!
//! inspan's git commands treat such a file as ignored for as long as it is unchanged. One that is edited, replaced or
//! staged is work again.

mod attribution;
mod excludes;
mod record;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use self::attribution::{is_path_mentioned, list_mentioned_names};
use self::record::{RunningSetup, SetupRecord};
use crate::common::error::Result;
use crate::git::Git;

const UNATTENDED_MARKER_FILE: &str = "inspan-setup-unattended";

impl Git {
    /// Records that this process starts the setup script with `commands`, in this checkout and its submodules.
    ///
    /// `primary_root` is the primary checkout, and `home` is the user's home directory.
    pub fn begin_setup_recording(&self, commands: &[String], primary_root: &Path, home: &Path) -> Result<()> {
        let names = list_mentioned_names(commands, &[self.get_working_directory(), primary_root, home]);
        for submodule in self.list_submodules_recursively()? {
            let submodule_names =
                if is_path_mentioned(&submodule.path, &names) { names.clone() } else { BTreeSet::new() };
            submodule.checkout.record_setup_start(primary_root.join(&submodule.path), submodule_names)?;
        }
        self.record_setup_start(primary_root.to_owned(), names)
    }

    /// Declares that nobody will work in this checkout until its next setup has ended.
    pub fn mark_next_setup_unattended(&self) -> Result<()> {
        Ok(fs::write(self.get_git_dir().join(UNATTENDED_MARKER_FILE), "")?)
    }

    /// Records the outputs of the setup script, which has ended.
    ///
    /// After an unattended setup, every new file is an output, unless `was_skipped` says that a prompt did not wait.
    pub fn finish_setup_recording(&self, was_skipped: bool) -> Result<()> {
        let is_only_writer = fs::remove_file(self.get_git_dir().join(UNATTENDED_MARKER_FILE)).is_ok() && !was_skipped;
        self.record_setup_end(is_only_writer)?;
        let submodules = self.list_submodules_recursively()?;
        submodules.iter().try_for_each(|submodule| submodule.checkout.record_setup_end(is_only_writer))
    }

    fn record_setup_start(&self, primary_root: PathBuf, mentioned_names: BTreeSet<String>) -> Result<()> {
        let outputs = SetupRecord::load_for_checkout(self).unwrap_or_default().list_current_outputs(self);
        let existing_paths: BTreeSet<PathBuf> =
            self.list_untracked_paths()?.into_iter().filter(|path| !outputs.contains_key(path)).collect();
        let running_setup = RunningSetup::new(primary_root, &existing_paths, mentioned_names);
        SetupRecord::new(outputs, Some(running_setup)).store_for_checkout(self)
    }

    fn record_setup_end(&self, is_only_writer: bool) -> Result<()> {
        let Some(mut record) = SetupRecord::load_for_checkout(self) else { return Ok(()) };
        if is_only_writer {
            record.attribute_every_new_file();
        }
        SetupRecord::new(record.list_current_outputs(self), None).store_for_checkout(self)
    }
}
