//! The content that the user approves before a repository's programs run, and the policy that holds the approvals.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::common::error::Result;
use crate::common::script_references::read_digest_and_text;

/// One version of a git setting or of a file, which names a program or is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProgramContent {
    /// The path of the file in the primary checkout, or `git config KEY`.
    pub name: String,
    /// The SHA-256 digest of the content.
    pub digest: String,
    /// The content, or a placeholder if it cannot be displayed.
    pub text: String,
}

impl ProgramContent {
    /// Creates the content `text`.
    pub(super) fn from_text(name: String, text: String) -> Self {
        Self { name, digest: hex::encode(Sha256::digest(&text)), text }
    }

    /// Reads the file at `path`.
    pub(super) fn read_file(name: String, path: &Path) -> Result<Self> {
        let (digest, text) = read_digest_and_text(path)?;
        Ok(Self { name, digest, text })
    }

    /// Creates the version that stands for the absence of a file that would otherwise verify a commit.
    pub(super) fn from_removed_file(name: String) -> Self {
        Self { name, digest: "removed".into(), text: "(removed, or not executable)\n".into() }
    }
}

/// The name and the digest of each approved [`ProgramContent`], in the order of approval.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Approvals(pub Vec<(String, String)>);

impl Approvals {
    /// Returns the index of the approval of `digest` under `name`. A later approval has a greater index.
    pub(super) fn find_index(&self, name: &str, digest: &str) -> Option<usize> {
        self.0.iter().position(|(approved_name, approved_digest)| approved_name == name && approved_digest == digest)
    }

    /// Returns whether `content` is approved.
    pub(super) fn contains_content(&self, content: &ProgramContent) -> bool {
        self.find_index(&content.name, &content.digest).is_some()
    }
}

/// Which of a repository's programs may run. The default approves none.
#[derive(Clone, Debug, Default)]
pub struct ProgramPolicy {
    pub approvals: Approvals,
    /// The checkout that supplies the hooks that git does not track.
    pub primary_checkout: Option<PathBuf>,
    /// The path of the repository in the project, which prefixes the names of its contents. It is empty except for a
    /// submodule.
    pub submodule_path: PathBuf,
    /// The time after which a hook is terminated. `None` is no limit.
    pub hook_timeout: Option<Duration>,
}

impl ProgramPolicy {
    /// Returns the policy of the submodule at `path`.
    pub(super) fn to_submodule_policy(&self, path: &Path) -> Self {
        Self {
            primary_checkout: self.primary_checkout.as_ref().map(|root| root.join(path)),
            submodule_path: self.submodule_path.join(path),
            ..self.clone()
        }
    }

    /// Formats the name of the file at `path`, which is absolute or relative to a checkout.
    pub(super) fn format_file_name(&self, path: &Path) -> String {
        self.submodule_path.join(path).display().to_string()
    }

    /// Formats the name of the git setting `key`.
    pub(super) fn format_setting_name(&self, key: &str) -> String {
        if self.submodule_path.as_os_str().is_empty() {
            format!("git config {key}")
        } else {
            format!("git -C {} config {key}", self.submodule_path.display())
        }
    }
}
