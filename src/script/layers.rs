//! Resolves each script to the layer that defines it, and verifies that a repository's script is trusted.

use std::path::Path;

use serde::Serialize;

use crate::common::error::{Diagnostic, Error, Result, define_error_codes};
use crate::config::repository::RepositoryConfig;
use crate::config::scripts::{RunMode, Script, ScriptSettings};
use crate::context::app::AppContext;
use crate::project::trust::{TrustReview, TrustStatus};
use crate::script::settings::{load_project_scripts, load_workspace_scripts};
use crate::workspace::Workspace;
use crate::workspace::env::ConfigLayer;

define_error_codes! {
    /// No layer defines the requested script.
    SCRIPT_NOT_DEFINED: Failed,
    /// The repository's config, or a script file that it references, is not approved in its current version.
    SCRIPT_NOT_TRUSTED: Refused,
}

/// The definition of a script that takes precedence.
#[derive(Serialize)]
pub struct ResolvedScript {
    pub script: Script,
    pub layer: ConfigLayer,
    pub commands: Vec<String>,
    /// Always `Trusted` for the workspace and project layers, which the user edits.
    pub trust: TrustStatus,
    /// The path of the first file that is not approved.
    #[serde(skip)]
    unapproved_file: Option<String>,
}

/// A snapshot of the three layers that can define a workspace's scripts.
pub struct ScriptLayers<'a> {
    app: &'a AppContext,
    workspace: &'a Workspace,
    pub repository: Option<RepositoryConfig>,
    workspace_scripts: ScriptSettings,
    project_scripts: ScriptSettings,
}

impl<'a> ScriptLayers<'a> {
    /// Loads the current layers. The repository layer comes from the primary checkout.
    pub fn load_for_workspace(app: &'a AppContext, workspace: &'a Workspace) -> Result<Self> {
        Ok(Self {
            app,
            workspace,
            workspace_scripts: load_workspace_scripts(app, &workspace.id)?,
            project_scripts: load_project_scripts(app, &workspace.project)?,
            repository: RepositoryConfig::load_from_checkout(&workspace.project.root)?,
        })
    }

    /// Resolves `script` for a run in the checkout `directory`, or returns `None` if no layer defines it.
    pub fn resolve_script(&self, script: Script, directory: &Path) -> Result<Option<ResolvedScript>> {
        let Some((layer, commands)) = self.find_definition(script) else { return Ok(None) };
        let mut resolved =
            ResolvedScript { script, layer, commands, trust: TrustStatus::Trusted, unapproved_file: None };
        if let (ConfigLayer::Repository, Some(config)) = (layer, &self.repository) {
            let review =
                TrustReview::load_for_scripts(self.app, &self.workspace.project, config, &[script], directory)?;
            resolved.trust = review.get_trust_status();
            resolved.unapproved_file = review.find_unapproved_file().map(|file| file.path.clone());
        }
        Ok(Some(resolved))
    }

    /// Resolves every defined script. If the workspace has no directory, the primary checkout's files are reviewed.
    pub fn resolve_all_scripts(&self) -> Result<Vec<ResolvedScript>> {
        let directory = self.workspace.require_directory().unwrap_or(&self.workspace.project.root);
        Script::ALL.into_iter().filter_map(|script| self.resolve_script(script, directory).transpose()).collect()
    }

    /// Returns the commands of `script`, or `None` if no layer defines it. Fails with [`SCRIPT_NOT_TRUSTED`].
    pub fn resolve_trusted_commands(&self, script: Script, directory: &Path) -> Result<Option<Vec<String>>> {
        let Some(resolved) = self.resolve_script(script, directory)? else { return Ok(None) };
        let Some(file) = resolved.unapproved_file else { return Ok(Some(resolved.commands)) };
        let reason = match resolved.trust {
            TrustStatus::Changed => "differs from the version that you approved",
            _ => "is not trusted yet",
        };
        let hint = if self.is_config_file(&file) {
            "review and approve it with `inspan trust allow`".to_owned()
        } else {
            format!("review and approve it with `inspan trust allow {}`", self.workspace.name)
        };
        let message = format!("the repository's {script} script was skipped: {file} {reason}");
        Err(Diagnostic::new(SCRIPT_NOT_TRUSTED, message).with_hint(hint).into())
    }

    /// Returns the commands of `script`. Fails with [`SCRIPT_NOT_DEFINED`] or [`SCRIPT_NOT_TRUSTED`].
    pub fn require_trusted_commands(&self, script: Script, directory: &Path) -> Result<Vec<String>> {
        self.resolve_trusted_commands(script, directory)?
            .ok_or_else(|| build_undefined_script_error(self.workspace, script))
    }

    /// Returns the run mode. Unlike for scripts, the user's layers take precedence over the repository's.
    pub fn get_run_mode(&self) -> RunMode {
        let repository_mode = self.repository.as_ref().and_then(|config| config.settings.scripts.run_mode);
        self.workspace_scripts.run_mode.or(self.project_scripts.run_mode).or(repository_mode).unwrap_or_default()
    }

    fn find_definition(&self, script: Script) -> Option<(ConfigLayer, Vec<String>)> {
        let layers_by_precedence = [
            (ConfigLayer::Repository, self.repository.as_ref().map(|config| &config.settings.scripts)),
            (ConfigLayer::Workspace, Some(&self.workspace_scripts)),
            (ConfigLayer::Project, Some(&self.project_scripts)),
        ];
        layers_by_precedence.into_iter().find_map(|(layer, settings)| {
            let commands = settings?.list_commands(script);
            (!commands.is_empty()).then_some((layer, commands))
        })
    }

    fn is_config_file(&self, path: &str) -> bool {
        self.repository.as_ref().is_some_and(|config| config.file == path)
    }
}

/// Loads the commands of `script` for a run in the workspace's directory, or returns `None` if no layer defines it.
///
/// Fails with [`SCRIPT_NOT_TRUSTED`].
pub fn load_trusted_commands(app: &AppContext, workspace: &Workspace, script: Script) -> Result<Option<Vec<String>>> {
    ScriptLayers::load_for_workspace(app, workspace)?.resolve_trusted_commands(script, &workspace.path)
}

/// Builds the error for a `script` that no layer of `workspace` defines.
pub fn build_undefined_script_error(workspace: &Workspace, script: Script) -> Error {
    Diagnostic::new(SCRIPT_NOT_DEFINED, format!("workspace `{}` has no {script} script", workspace.name))
        .with_hint(format!("set one with `inspan script set {script} COMMAND`"))
        .into()
}
