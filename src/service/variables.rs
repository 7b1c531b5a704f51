//! Use cases of `inspan env`. No response contains a variable's value, which can be a secret.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::service::context::RequestContext;
use crate::workspace::env::{ScopeLabel, VariableSource};

define_error_codes! {
    /// `PATH` was set, which applies to scripts but not to agents or shells. This is a warning.
    PATH_VARIABLE_LIMITED: Failed,
}

/// The request of [`set_variables`].
#[derive(Serialize, Deserialize)]
pub struct SetVariablesRequest {
    /// The workspace to edit, or `None` for the whole project.
    pub workspace: Option<String>,
    /// Pairs of a name and a value.
    pub variables: Vec<(String, String)>,
}

/// The request of [`unset_variables`].
#[derive(Serialize, Deserialize)]
pub struct UnsetVariablesRequest {
    /// The workspace to edit, or `None` for the whole project.
    pub workspace: Option<String>,
    pub names: Vec<String>,
}

/// The variables that were set or unset, and their scope.
#[derive(Serialize)]
pub struct ChangedVariables {
    pub scope: ScopeLabel,
    pub names: Vec<String>,
}

/// Fails unless the project and the selected `workspace` exist.
pub fn validate_variable_scope(context: &RequestContext, workspace: Option<&str>) -> Result<()> {
    context.resolve_setting_scope(workspace).map(drop)
}

/// Sets all of the requested variables, or none if one is invalid.
pub fn set_variables(context: &RequestContext, request: SetVariablesRequest) -> Result<ChangedVariables> {
    let scope = context.resolve_setting_scope(request.workspace.as_deref())?;
    scope.set_variables(context.get_app()?, &request.variables)?;
    let names: Vec<String> = request.variables.into_iter().map(|(name, _)| name).collect();
    if names.iter().any(|name| name == "PATH") {
        let message = "this PATH applies only to scripts and `workspace exec`, not to agents or shells";
        context.report_warning(Diagnostic::new(PATH_VARIABLE_LIMITED, message));
    }
    Ok(ChangedVariables { scope: scope.to_label(), names })
}

/// Deletes all of the requested variables, or none if one is not set.
pub fn unset_variables(context: &RequestContext, request: UnsetVariablesRequest) -> Result<ChangedVariables> {
    let scope = context.resolve_setting_scope(request.workspace.as_deref())?;
    scope.unset_variables(context.get_app()?, &request.names)?;
    Ok(ChangedVariables { scope: scope.to_label(), names: request.names })
}

/// Lists a workspace's variables, each with the layer that takes precedence.
pub fn list_variables(context: &RequestContext, workspace_name: Option<&str>) -> Result<Vec<VariableSource>> {
    context.resolve_workspace_or_primary(workspace_name)?.list_variable_sources(context.get_app()?)
}
