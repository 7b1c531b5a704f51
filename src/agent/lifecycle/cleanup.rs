//! Deletes the files and the old turns of an agent whose workspace was removed.
//!
//! Its record, its conversation and its last turn are kept, so that it can be resumed after `workspace undo`.

use strum::VariantArray;

use crate::agent::Agent;
use crate::agent::adapter::command_line::get_support_directory;
use crate::agent::launch_attribute::LaunchAttribute;
use crate::agent::lifecycle::launch::format_role_file_name;
use crate::agent::session::turn;
use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::lock_key::LockKey;

/// Cleans up after the agent `name`. It does nothing unless that agent's workspace has been removed.
pub fn clean_up_removed_agent(app: &AppContext, project: &ProjectId, name: &Name) -> Result<()> {
    // The lock keeps a new agent from taking the name, which identifies the role file and the turns.
    let _names_lock = LockKey::AgentNames(project).acquire_lock(app)?;
    let Some(agent) = Agent::find_removed_by_name(app, project, name)? else { return Ok(()) };
    let attribute_paths = LaunchAttribute::VARIANTS.iter().map(|attribute| attribute.get_path(app, &agent));
    let other_paths = [
        LockKey::AgentInput(&agent.id).get_path(app),
        LockKey::PromptDelivery(&agent.id).get_path(app),
        get_support_directory(app).join(format_role_file_name(project, &agent.name)),
    ];
    for path in attribute_paths.chain(other_paths) {
        let _ = std::fs::remove_file(path); // few agents have all of these files
    }
    let db = app.open_project_db(project)?;
    db.run_without_sync(|| turn::trim_turns(&db, name, 0))
}
