//! The user's approval of a repository's config, and of the script files that the config's commands reference.

pub mod git_programs;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use rusqlite::params;
use serde::Serialize;
use similar::TextDiff;

use crate::common::error::Result;
use crate::common::script_references::{ReferencedFile, find_referenced_scripts, read_digest_and_text};
use crate::common::time::Time;
use crate::config::amux::{AMUX_PROJECT_ROOT_VARIABLE, AMUX_WORKSPACE_ROOT_VARIABLE};
use crate::config::repository::RepositoryConfig;
use crate::config::scripts::Script;
use crate::config::variable_names::{PROJECT_ROOT_VARIABLE, WORKSPACE_ROOT_VARIABLE};
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::context::git_approvals;
use crate::project::Project;

/// After this time, the diff algorithm returns a correct diff that may not be minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// Whether the current version of a file is approved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TrustStatus {
    Trusted,
    /// No version is approved.
    Untrusted,
    /// A different version is approved.
    Changed,
}

/// A snapshot of one file, which the user reviews and approves.
#[derive(Clone, Serialize)]
pub struct ReviewedFile {
    /// The path in the checkout, or `git config KEY` for a git setting.
    pub path: String,
    #[serde(rename = "verdict")]
    pub status: TrustStatus,
    pub text: String,
    /// The diff from the most recently approved version, if the status is `Changed`.
    pub diff: Option<String>,
    /// The SHA-256 digest of a script file. It is empty for the config, which is compared by its text.
    #[serde(skip)]
    digest: String,
}

impl ReviewedFile {
    fn new(path: &str, text: String, digest: String, is_approved: bool, last_approved_text: Option<&str>) -> Self {
        let (status, diff) = match last_approved_text {
            _ if is_approved => (TrustStatus::Trusted, None),
            Some(approved_text) => (TrustStatus::Changed, Some(format_diff(path, approved_text, &text))),
            None => (TrustStatus::Untrusted, None),
        };
        Self { path: path.into(), status, text, diff, digest }
    }
}

fn format_diff(path: &str, approved_text: &str, current_text: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(approved_text, current_text);
    diff.unified_diff().header(&format!("{path} (approved)"), &format!("{path} (now)")).to_string()
}

/// A snapshot of all files that must be approved before some scripts may run.
pub struct TrustReview {
    config: ReviewedFile,
    script_files: Vec<ReviewedFile>,
}

impl TrustReview {
    /// Reviews `config`, and the files that its `scripts` reference when they run in the checkout `directory`.
    pub fn load_for_scripts(
        app: &AppContext,
        project: &Project,
        config: &RepositoryConfig,
        scripts: &[Script],
        directory: &Path,
    ) -> Result<Self> {
        let approval = find_config_approval(app, project)?;
        let is_approved = approval.as_ref().is_some_and(|approval| approval.matches_config(config));
        let approved_text = approval.as_ref().map(|approval| approval.text.as_str());
        let root_variables = [
            (PROJECT_ROOT_VARIABLE, project.root.as_path()),
            (AMUX_PROJECT_ROOT_VARIABLE, project.root.as_path()),
            (WORKSPACE_ROOT_VARIABLE, directory),
            (AMUX_WORKSPACE_ROOT_VARIABLE, directory),
        ];
        let referenced_files: BTreeSet<ReferencedFile> = scripts
            .iter()
            .flat_map(|&script| config.settings.scripts.list_commands(script))
            .flat_map(|command| find_referenced_scripts(&command, directory, &root_variables))
            .collect();
        let script_files = referenced_files
            .iter()
            .filter_map(|file| review_script_file(app, project, file).transpose())
            .collect::<Result<_>>()?;
        let config = ReviewedFile::new(config.file, config.text.clone(), String::new(), is_approved, approved_text);
        Ok(Self { config, script_files })
    }

    /// Iterates over the config and then the script files.
    pub fn iter_files(&self) -> impl Iterator<Item = &ReviewedFile> {
        std::iter::once(&self.config).chain(&self.script_files)
    }

    /// Returns the first file whose current version is not approved.
    pub fn find_unapproved_file(&self) -> Option<&ReviewedFile> {
        self.iter_files().find(|file| file.status != TrustStatus::Trusted)
    }

    /// Returns the status of the first unapproved file, or `Trusted` if there is none.
    pub fn get_trust_status(&self) -> TrustStatus {
        self.find_unapproved_file().map_or(TrustStatus::Trusted, |file| file.status)
    }

    /// Approves the versions in this snapshot, even if the files have changed since it was loaded.
    pub fn approve_files(&self, app: &AppContext, project: &Project) -> Result<()> {
        app.state_db.run_transaction(|| {
            app.state_db.execute_statement(
                "INSERT INTO trust VALUES (?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET file = ?2, text = ?3, approved_at = ?4",
                params![project.id, self.config.path, self.config.text, Time::now()],
            )?;
            for file in &self.script_files {
                app.state_db.execute_statement(
                    "REPLACE INTO trusted_files VALUES (?, ?, ?, ?)",
                    params![project.id, file.path, file.digest, file.text],
                )?;
            }
            Ok(())
        })
    }
}

/// Compares `file` with its approved versions, or returns `None` if it needs no approval.
fn review_script_file(app: &AppContext, project: &Project, file: &ReferencedFile) -> Result<Option<ReviewedFile>> {
    let sql = "SELECT digest, text FROM trusted_files WHERE project = ? AND path = ? ORDER BY rowid DESC";
    let approved_versions: Vec<(String, String)> =
        app.state_db.query_rows(sql, params![project.id, file.path], |row| row.try_into())?;
    // An ignored file is the output of a build or an installation, which the repository does not supply.
    if approved_versions.is_empty() && is_git_ignored(app, project, file) {
        return Ok(None);
    }
    let (digest, text) = read_digest_and_text(&file.get_absolute_path())?;
    let is_approved = approved_versions.iter().any(|(approved_digest, _)| *approved_digest == digest);
    let last_approved_text = approved_versions.first().map(|(_, text)| text.as_str());
    Ok(Some(ReviewedFile::new(&file.path, text, digest, is_approved, last_approved_text)))
}

/// Returns whether git ignores `file`. If git fails, the file is treated as not ignored, and so requires approval.
fn is_git_ignored(app: &AppContext, project: &Project, file: &ReferencedFile) -> bool {
    project
        .open_git(app)
        .and_then(|git| git.open_checkout(&file.checkout))
        .and_then(|git| git.filter_ignored_paths(&[file.path.as_str().into()]))
        .is_ok_and(|ignored_paths| !ignored_paths.is_empty())
}

/// The approved version of a repository's config.
pub struct ConfigApproval {
    /// The config file's path in the checkout.
    pub file: String,
    pub text: String,
    pub approved_at: Time,
}

impl ConfigApproval {
    fn matches_config(&self, config: &RepositoryConfig) -> bool {
        self.file == config.file && self.text == config.text
    }
}

/// Returns the most recent approval for `project`, regardless of the config's current contents.
pub fn find_config_approval(app: &AppContext, project: &Project) -> Result<Option<ConfigApproval>> {
    let sql = "SELECT file, text, approved_at FROM trust WHERE project = ?";
    app.state_db.query_optional_row(sql, [&project.id], |row| {
        Ok(ConfigApproval { file: row.get(0)?, text: row.get(1)?, approved_at: row.get(2)? })
    })
}

/// Loads the repository's config, or returns `None` unless its current version is approved.
pub fn load_approved_config(app: &AppContext, project: &Project) -> Result<Option<RepositoryConfig>> {
    let Some(approval) = find_config_approval(app, project)? else { return Ok(None) };
    // A file that fails to parse cannot be the approved version.
    let config = RepositoryConfig::load_from_checkout(&project.root).ok().flatten();
    Ok(config.filter(|config| approval.matches_config(config)))
}

/// Deletes every approval for `project`, and returns whether there was one.
pub fn delete_approval(app: &AppContext, project: &Project) -> Result<bool> {
    let was_approved = app.state_db.run_transaction(|| {
        let config_count = app.state_db.execute_statement("DELETE FROM trust WHERE project = ?", [&project.id])?;
        Ok(git_approvals::delete_approvals(&app.state_db, &project.id)? + config_count > 0)
    })?;
    if was_approved {
        record_event(app, &project.id, "trust.revoked", project.name.as_str(), "");
    }
    Ok(was_approved)
}
