//! Stores the user's scripts: a project's in the config file, and a workspace's in `state.db`.

use rusqlite::params;

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::sql::JsonColumn;
use crate::config::Config;
use crate::config::edit::ConfigEditor;
use crate::config::scripts::{RunMode, Script, ScriptSettings};
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;
use crate::project::Project;
use crate::workspace::env::SettingScope;

/// Loads the scripts of the workspace layer.
pub(super) fn load_workspace_scripts(app: &AppContext, workspace: &WorkspaceId) -> Result<ScriptSettings> {
    let sql = "SELECT scripts FROM workspaces WHERE id = ?";
    let column = app.state_db.query_optional_row(sql, [workspace], |row| row.get::<_, JsonColumn<_>>(0))?;
    Ok(column.map(|json| json.0).unwrap_or_default())
}

/// Loads the scripts of the project layer. It rereads the config file, so that a long-lived caller sees edits.
pub(super) fn load_project_scripts(app: &AppContext, project: &Project) -> Result<ScriptSettings> {
    let config = Config::load_file(&app.directories.config_file)?;
    let entry = config.projects.into_iter().find(|(name, _)| project.name.matches_ignore_case(name));
    Ok(entry.map(|(_, settings)| settings.scripts).unwrap_or_default())
}

/// Sets the commands of `script` in `scope`. An empty list removes the script from that scope.
pub fn store_script(app: &AppContext, scope: &SettingScope, script: Script, commands: &[String]) -> Result<()> {
    let value = match commands {
        [] => None,
        [command] => Some(command.as_str().into()),
        _ => Some(commands.to_vec().into()),
    };
    store_setting(app, scope, &script.to_string(), value)
}

/// Sets the run mode of `scope`.
pub fn store_run_mode(app: &AppContext, scope: &SettingScope, mode: RunMode) -> Result<()> {
    store_setting(app, scope, "run-mode", Some(mode.to_string().into()))
}

/// Sets the field `name` of the scope's [`ScriptSettings`], or removes it if `value` is `None`.
fn store_setting(app: &AppContext, scope: &SettingScope, name: &str, value: Option<toml::Value>) -> Result<()> {
    match scope {
        SettingScope::Project(project) => {
            let key = ["projects", project.name.as_str(), "scripts", name].map(String::from);
            let value = value.map(|value| value.to_string().parse()).transpose()?;
            let config_lock = LockKey::Config.acquire_lock(app)?;
            ConfigEditor::open_file(&app.directories, config_lock)?.update_setting(&key, value)
        }
        SettingScope::Workspace(workspace) => {
            let sql = "UPDATE workspaces SET scripts = json_patch(scripts, ?) WHERE id = ?";
            let patch = JsonColumn(serde_json::json!({name: value}));
            app.state_db.execute_statement(sql, params![patch, workspace.id])?;
            Ok(())
        }
    }
}
