//! Sets, unsets and lists the definitions of scripts.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, INVALID_ARGUMENT, Result, define_error_codes};
use crate::common::text::quote_shell_word;
use crate::config::file::INVALID_CONFIG;
use crate::config::repository::RepositoryConfig;
use crate::config::scripts::{RunMode, Script};
use crate::project::Project;
use crate::script::layers::{ResolvedScript, ScriptLayers};
use crate::script::settings::{store_run_mode, store_script};
use crate::service::context::RequestContext;
use crate::workspace::env::ScopeLabel;

define_error_codes! {
    /// Every command of a script is a single word, so they are probably one unquoted command. This is a warning.
    SCRIPT_COMMAND_UNQUOTED: Failed,
    /// The repository defines the same script, which takes precedence. This is a warning.
    SCRIPT_OVERRIDDEN: Failed,
}

/// The request of [`set_script`].
#[derive(Serialize, Deserialize)]
pub struct SetScriptRequest {
    /// The workspace to edit, or `None` for the whole project.
    pub workspace: Option<String>,
    pub script: Script,
    /// Shell commands, which run in order until one fails.
    pub commands: Vec<String>,
}

/// The request of [`unset_script`].
#[derive(Serialize, Deserialize)]
pub struct UnsetScriptRequest {
    /// The workspace to edit, or `None` for the whole project.
    pub workspace: Option<String>,
    pub script: Script,
}

/// A script's definition in one scope, after a change.
#[derive(Serialize)]
pub struct ScriptDefinition {
    #[serde(skip)]
    pub scope: ScopeLabel,
    pub script: Script,
    pub commands: Vec<String>,
}

/// Defines a script for a project or a workspace.
pub fn set_script(context: &RequestContext, request: SetScriptRequest) -> Result<ScriptDefinition> {
    let SetScriptRequest { workspace, script, commands } = request;
    if commands.iter().any(|command| command.trim().is_empty()) {
        return Err(Diagnostic::new(INVALID_ARGUMENT, format!("a command of the {script} script is empty"))
            .with_hint(format!("remove the script with `inspan script unset {script}`"))
            .into());
    }
    let scope = context.resolve_setting_scope(workspace.as_deref())?;
    store_script(context.get_app()?, &scope, script, &commands)?;
    if commands.len() > 1 && !commands.iter().any(|command| command.contains(char::is_whitespace)) {
        let quoted = quote_shell_word(&commands.join(" "));
        let message = format!("those are {} commands; to make them one, quote them together: {quoted}", commands.len());
        context.report_warning(Diagnostic::new(SCRIPT_COMMAND_UNQUOTED, message));
    }
    if let Ok(Some(config)) = RepositoryConfig::load_from_checkout(&scope.get_project().root)
        && !config.settings.scripts.list_commands(script).is_empty()
    {
        let message = format!("{} also defines the {script} script, and takes precedence", config.file);
        context.report_warning(Diagnostic::new(SCRIPT_OVERRIDDEN, message));
    }
    Ok(ScriptDefinition { scope: scope.to_label(), script, commands })
}

/// Removes a script from a project or a workspace.
pub fn unset_script(context: &RequestContext, request: UnsetScriptRequest) -> Result<ScriptDefinition> {
    let scope = context.resolve_setting_scope(request.workspace.as_deref())?;
    store_script(context.get_app()?, &scope, request.script, &[])?;
    Ok(ScriptDefinition { scope: scope.to_label(), script: request.script, commands: Vec::new() })
}

/// The request of [`set_run_mode`].
#[derive(Serialize, Deserialize)]
pub struct SetRunModeRequest {
    /// The workspace to edit, or `None` for the whole project.
    pub workspace: Option<String>,
    pub run_mode: RunMode,
}

/// The response of [`set_run_mode`].
#[derive(Serialize)]
pub struct SetRunModeResponse {
    #[serde(skip)]
    pub scope: ScopeLabel,
    pub run_mode: RunMode,
}

/// Sets whether runs of the run script can overlap in a project or a workspace.
pub fn set_run_mode(context: &RequestContext, request: SetRunModeRequest) -> Result<SetRunModeResponse> {
    let scope = context.resolve_setting_scope(request.workspace.as_deref())?;
    store_run_mode(context.get_app()?, &scope, request.run_mode)?;
    Ok(SetRunModeResponse { scope: scope.to_label(), run_mode: request.run_mode })
}

/// Lists a workspace's scripts, each with its layer and its trust status.
pub fn list_scripts(context: &RequestContext, workspace_name: Option<&str>) -> Result<Vec<ResolvedScript>> {
    let workspace = context.resolve_workspace_or_primary(workspace_name)?;
    let layers = ScriptLayers::load_for_workspace(context.get_app()?, &workspace)?;
    let scripts = layers.resolve_all_scripts()?;
    if let Some(config) = &layers.repository {
        report_config_warnings(context, config);
    }
    Ok(scripts)
}

/// Warns about each unknown key in the repository config of `project`.
///
/// A file that cannot be loaded is ignored here, because the operation that needs it reports the error.
pub fn report_unknown_repository_keys(context: &RequestContext, project: &Project) {
    if let Ok(Some(config)) = RepositoryConfig::load_from_checkout(&project.root) {
        report_config_warnings(context, &config);
    }
}

/// Warns about each unknown key in `config`.
pub fn report_config_warnings(context: &RequestContext, config: &RepositoryConfig) {
    for message in &config.warnings {
        context.report_warning(Diagnostic::new(INVALID_CONFIG, message));
    }
}
