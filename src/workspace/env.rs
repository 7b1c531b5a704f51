//! A workspace's environment variables: the built-in ones, the repository's, and the user's two layers.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use rusqlite::params;
use serde::Serialize;

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::text::format_byte_size;
use crate::config::repository::find_repository_config_file;
use crate::config::{amux, variable_names};
use crate::context::app::AppContext;
use crate::context::caller::{AGENT_VARIABLE, LAUNCH_VARIABLE, PROJECT_STORE_VARIABLE};
use crate::context::environment::get_inherited_environment;
use crate::git::Git;
use crate::git::discover::find_checkout_at;
use crate::git::isolation::{disable_foreign_user_site, remove_foreign_paths};
use crate::process::Environment;
use crate::project::ports::PortRange;
use crate::project::{Project, ports, trust};
use crate::tab::SessionSpec;
use crate::workspace::Workspace;

define_error_codes! {
    /// A variable's name has a character other than a letter, a digit or `_`, or starts with a digit.
    INVALID_VARIABLE_NAME: Usage,
    /// A variable's name has a prefix that inspan reserves.
    RESERVED_VARIABLE_NAME: Usage,
    /// A variable's value is too large or contains a NUL byte.
    INVALID_VARIABLE_VALUE: Usage,
    /// The project or workspace does not set the variable.
    VARIABLE_NOT_SET: Failed,
}

/// The size limit of a variable's value. Linux accepts at most 128 KiB in one variable.
pub const MAX_VARIABLE_VALUE_BYTES: usize = 100 << 10;

/// These are passed on unchanged, because a command stays in the caller's terminal and tab, and belongs to its agent.
const FORWARDED_VARIABLES: [&str; 6] =
    ["TERM", "TMUX", "TMUX_PANE", LAUNCH_VARIABLE, AGENT_VARIABLE, PROJECT_STORE_VARIABLE];

const PROJECT_VARIABLES_TABLE: &str = "project_variables";
const WORKSPACE_VARIABLES_TABLE: &str = "workspace_variables";

/// The source of a script or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ConfigLayer {
    Repository,
    Workspace,
    Project,
}

/// Selects the layers whose variables a process receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableLayers {
    /// The project and workspace layers, for agents, shells and `workspace exec`.
    User,
    /// Those two and the repository layer, for scripts.
    UserAndRepository,
}

/// The project or workspace whose variables and scripts the user edits.
#[allow(clippy::large_enum_variant)] // a command has one value
pub enum SettingScope {
    Project(Project),
    Workspace(Workspace),
}

/// The layer and the name of a [`SettingScope`]. It displays as "project \`shop\`".
#[derive(Clone, Debug, Serialize)]
pub struct ScopeLabel {
    pub layer: ConfigLayer,
    pub name: Name,
}

impl fmt::Display for ScopeLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} `{}`", self.layer, self.name)
    }
}

impl SettingScope {
    /// Returns the label that identifies the scope in responses and errors.
    pub fn to_label(&self) -> ScopeLabel {
        match self {
            Self::Project(project) => ScopeLabel { layer: ConfigLayer::Project, name: project.name.clone() },
            Self::Workspace(workspace) => ScopeLabel { layer: ConfigLayer::Workspace, name: workspace.name.clone() },
        }
    }

    /// Returns the project that is or contains the scope.
    pub fn get_project(&self) -> &Project {
        match self {
            Self::Project(project) => project,
            Self::Workspace(workspace) => &workspace.project,
        }
    }

    /// Validates and sets the `(name, value)` pairs in one transaction.
    pub fn set_variables(&self, app: &AppContext, variables: &[(String, String)]) -> Result<()> {
        let (table, owner_id) = self.get_table_and_owner_id();
        let sql = format!("REPLACE INTO {table} VALUES (?, ?, ?)");
        app.state_db.run_transaction(|| {
            for (name, value) in variables {
                validate_variable(name, value)?;
                app.state_db.execute_statement(&sql, params![owner_id, name, value])?;
            }
            Ok(())
        })
    }

    /// Deletes the variables in one transaction, which fails if one of the `names` is not set in this scope.
    pub fn unset_variables(&self, app: &AppContext, names: &[String]) -> Result<()> {
        let (table, owner_id) = self.get_table_and_owner_id();
        let sql = format!("DELETE FROM {table} WHERE owner = ? AND name = ?");
        app.state_db.run_transaction(|| {
            // A value can be a secret, so SQLite must overwrite it in the file.
            app.state_db.pragma_update(None, "secure_delete", true)?;
            for name in names {
                if app.state_db.execute_statement(&sql, params![owner_id, name])? == 0 {
                    let message = format!("`{name}` is not set for {}", self.to_label());
                    let hint = "see its layer with `inspan env list`";
                    return Err(Diagnostic::new(VARIABLE_NOT_SET, message).with_hint(hint).into());
                }
            }
            Ok(())
        })
    }

    fn get_table_and_owner_id(&self) -> (&'static str, &str) {
        match self {
            Self::Project(project) => (PROJECT_VARIABLES_TABLE, project.id.as_str()),
            Self::Workspace(workspace) => (WORKSPACE_VARIABLES_TABLE, workspace.id.as_str()),
        }
    }
}

fn load_stored_variables(app: &AppContext, table: &str, owner_id: &str) -> Result<Vec<(String, String)>> {
    let sql = format!("SELECT name, value FROM {table} WHERE owner = ?");
    app.state_db.query_rows(&sql, [owner_id], |row| row.try_into())
}

/// Validates a variable. Errors quote neither `value` nor an invalid `name`, which may be a misplaced secret.
fn validate_variable(name: &str, value: &str) -> Result<(), Diagnostic> {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if !is_identifier {
        let message = "a variable's name contains only letters, digits and `_`, and does not start with a digit";
        return Err(Diagnostic::new(INVALID_VARIABLE_NAME, message));
    }
    let mut reserved_prefixes = amux::AMUX_VARIABLE_PREFIXES.into_iter().chain([variable_names::VARIABLE_PREFIX]);
    if let Some(prefix) = reserved_prefixes.find(|prefix| name.starts_with(prefix)) {
        let message = format!("`{name}` is reserved, as are all names that start with `{prefix}`");
        return Err(Diagnostic::new(RESERVED_VARIABLE_NAME, message));
    }
    if value.len() > MAX_VARIABLE_VALUE_BYTES || value.contains('\0') {
        let max_size = format_byte_size(MAX_VARIABLE_VALUE_BYTES as u64);
        let message = format!("the value of `{name}` must be text of at most {max_size}");
        return Err(Diagnostic::new(INVALID_VARIABLE_VALUE, message));
    }
    Ok(())
}

/// A variable's name and the layer that sets it. It has no value, so it is safe to print.
#[derive(Serialize)]
pub struct VariableSource {
    pub name: String,
    pub layer: ConfigLayer,
}

/// The environment of a process in one checkout.
pub struct IsolatedEnvironment {
    pub variables: Environment,
    /// The inherited variables that were removed or shortened, because they pointed into another checkout.
    pub filtered_names: Vec<String>,
}

struct ResolvedVariable {
    layer: ConfigLayer,
    value: String,
}

impl Workspace {
    /// Lists the variables of all layers by name, each with the layer that takes precedence.
    pub fn list_variable_sources(&self, app: &AppContext) -> Result<Vec<VariableSource>> {
        let variables = self.resolve_variables(app, VariableLayers::UserAndRepository)?;
        Ok(variables.into_iter().map(|(name, variable)| VariableSource { name, layer: variable.layer }).collect())
    }

    /// Reserves the workspace's ports if it has none, and returns the session spec for its agents and shells.
    pub fn prepare_session_spec(&self, app: &AppContext) -> Result<SessionSpec> {
        ports::reserve_port_range(app, &self.id, None)?;
        self.get_session_spec(app)
    }

    /// Returns the session spec without reserving ports, so that tabs can be closed when no ports are free.
    pub fn get_session_spec(&self, app: &AppContext) -> Result<SessionSpec> {
        let mut secrets = self.load_layer_environment(app, VariableLayers::User)?;
        secrets.remove(OsStr::new("PATH")); // a layer's PATH could make the agent's program unreachable
        Ok(SessionSpec {
            workspace: self.id.clone(),
            workspace_name: self.name.clone(),
            project_name: self.project.name.clone(),
            directory: self.path.clone(),
            secrets,
            variables: self.list_builtin_variables(app, ports::find_port_range(app, &self.id)?)?,
        })
    }

    /// Builds the complete environment of a script or of `workspace exec`, and reserves ports if there are none.
    pub fn build_environment(&self, app: &AppContext, layers: VariableLayers) -> Result<IsolatedEnvironment> {
        self.build_environment_for_checkout(app, layers, &self.path, ports::reserve_port_range(app, &self.id, None)?)
    }

    /// Builds the complete environment of a script in the scratch worktree at `path`, which has ports of its own.
    pub fn build_scratch_environment(&self, app: &AppContext, path: &Path) -> Result<IsolatedEnvironment> {
        let port_range = ports::reserve_scratch_ports(app, &self.project.id, path)?;
        let mut environment =
            self.build_environment_for_checkout(app, VariableLayers::UserAndRepository, path, port_range)?;
        // An agent keeps the user site, because its assistant may be installed there.
        let variable_name = disable_foreign_user_site(&mut environment.variables, path);
        environment.filtered_names.extend(variable_name.map(|name| name.display().to_string()));
        Ok(environment)
    }

    fn build_environment_for_checkout(
        &self,
        app: &AppContext,
        layers: VariableLayers,
        directory: &Path,
        port_range: PortRange,
    ) -> Result<IsolatedEnvironment> {
        let mut variables = get_inherited_environment();
        variables.insert("PWD".into(), directory.into());
        let filtered_names = remove_foreign_paths(&mut variables, directory);
        for name in FORWARDED_VARIABLES {
            if let Some(value) = std::env::var_os(name) {
                variables.insert(name.into(), value);
            }
        }
        variables.extend(self.load_layer_environment(app, layers)?);
        let builtin_variables = self.list_builtin_variables(app, Some(port_range))?;
        variables.extend(builtin_variables.into_iter().map(|(name, value)| (name.into(), value)));
        variables.insert(variable_names::SCRIPT_MARKER_VARIABLE.into(), self.id.as_str().into());
        let filtered_names = filtered_names.iter().map(|name| name.to_string_lossy().into_owned()).collect();
        Ok(IsolatedEnvironment { variables, filtered_names })
    }

    /// Returns whether the project is configured by amux's file, so that amux's variable names are set too.
    pub fn uses_amux_names(&self) -> bool {
        find_repository_config_file(&self.project.root) == Some(amux::AMUX_CONFIG_FILE)
    }

    /// Merges `layers` by variable name. The repository layer applies only while its config is approved.
    fn resolve_variables(
        &self,
        app: &AppContext,
        layers: VariableLayers,
    ) -> Result<BTreeMap<String, ResolvedVariable>> {
        let mut variables = BTreeMap::new();
        if layers == VariableLayers::UserAndRepository
            && let Some(config) = trust::load_approved_config(app, &self.project)?
        {
            for (name, value) in config.settings.env {
                if validate_variable(&name, &value).is_ok() {
                    variables.insert(name, ResolvedVariable { layer: ConfigLayer::Repository, value });
                }
            }
        }
        for (layer, table, owner_id) in [
            (ConfigLayer::Project, PROJECT_VARIABLES_TABLE, self.project.id.as_str()),
            (ConfigLayer::Workspace, WORKSPACE_VARIABLES_TABLE, self.id.as_str()),
        ] {
            for (name, value) in load_stored_variables(app, table, owner_id)? {
                variables.insert(name, ResolvedVariable { layer, value });
            }
        }
        Ok(variables)
    }

    fn load_layer_environment(&self, app: &AppContext, layers: VariableLayers) -> Result<Environment> {
        let variables = self.resolve_variables(app, layers)?;
        Ok(variables.into_iter().map(|(name, variable)| (name.into(), variable.value.into())).collect())
    }

    fn list_builtin_variables(
        &self,
        app: &AppContext,
        port_range: Option<PortRange>,
    ) -> Result<Vec<(String, OsString)>> {
        let branch = match &self.branch_info {
            Some(branch_info) => Some(branch_info.branch.clone()),
            // The primary checkout of a bare repository is a linked worktree.
            None if find_checkout_at(&self.path)?.is_some_and(|paths| paths.is_linked_worktree()) => {
                self.open_checkout(&self.project.open_git(app)?)?.get_current_branch()?
            }
            None if self.project.common_dir.exists() => {
                Git::read_primary_branch(app.locate_git()?, &self.project.common_dir)?
            }
            None => None,
        };
        let branch_name = branch.as_ref().map_or("", |branch| branch.as_str());
        let uses_amux_names = self.uses_amux_names();
        let mut variables = Vec::new();
        let mut add_variable = |name: &str, amux_name: &str, value: &dyn AsRef<OsStr>| {
            variables.push((name.to_owned(), value.into()));
            if uses_amux_names {
                variables.push((amux_name.to_owned(), value.into()));
            }
        };
        add_variable(variable_names::WORKSPACE_NAME_VARIABLE, amux::AMUX_WORKSPACE_NAME_VARIABLE, &self.name.as_str());
        add_variable(variable_names::WORKSPACE_ROOT_VARIABLE, amux::AMUX_WORKSPACE_ROOT_VARIABLE, &self.path);
        add_variable(variable_names::WORKSPACE_BRANCH_VARIABLE, amux::AMUX_WORKSPACE_BRANCH_VARIABLE, &branch_name);
        add_variable(variable_names::PROJECT_ROOT_VARIABLE, amux::AMUX_PROJECT_ROOT_VARIABLE, &self.project.root);
        if let Some(range) = port_range {
            add_variable(variable_names::PORT_VARIABLE, amux::AMUX_PORT_VARIABLE, &range.start.to_string());
            add_variable(variable_names::PORT_RANGE_VARIABLE, amux::AMUX_PORT_RANGE_VARIABLE, &range.to_string());
        }
        Ok(variables)
    }
}
