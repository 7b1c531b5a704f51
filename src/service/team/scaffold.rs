//! Creates and updates the team's files.

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::config::amux::AMUX_CONFIG_FILE;
use crate::config::repository::RepositoryConfig;
use crate::project::trust;
use crate::service::context::RequestContext;
use crate::team::scaffold::{CMUX_FACTORY_DIRECTORY, ScaffoldAction, ScaffoldMode, ScaffoldedFile, apply_templates};

/// The result of [`init_team`].
#[derive(Serialize)]
pub struct InitTeamResponse {
    pub files: Vec<ScaffoldedFile>,
    /// The repository's config is an amux file without a team, so the team has the default members.
    pub has_implicit_members: bool,
    /// Files were written beside a cmux-factory team, whose members, rules and roles are not imported.
    pub has_partial_factory_import: bool,
    /// The user has approved the current content of the repository's config.
    pub is_config_trusted: bool,
}

/// Creates the team's config and each of its files that is missing.
pub fn init_team(context: &RequestContext) -> Result<InitTeamResponse> {
    let project = context.resolve_project()?;
    let files = apply_templates(&project, ScaffoldMode::Init)?;
    let has_implicit_members = RepositoryConfig::load_from_checkout(&project.root)?
        .is_some_and(|config| config.file == AMUX_CONFIG_FILE && config.settings.team.is_none());
    let has_partial_factory_import = project.root.join(CMUX_FACTORY_DIRECTORY).is_dir()
        && files.iter().any(|file| file.action != ScaffoldAction::Kept);
    let is_config_trusted = trust::load_approved_config(context.get_app()?, &project)?.is_some();
    Ok(InitTeamResponse { files, has_implicit_members, has_partial_factory_import, is_config_trusted })
}

/// The parameters of [`update_team_files`].
#[derive(Debug, Serialize, Deserialize)]
pub struct UpdateTeamFilesRequest {
    /// If both a file and its template have changed, replace the file and keep a backup.
    pub should_accept_upstream: bool,
}

/// Updates the team's rules, style and standard roles to the templates of this version.
pub fn update_team_files(context: &RequestContext, request: UpdateTeamFilesRequest) -> Result<Vec<ScaffoldedFile>> {
    let mode = if request.should_accept_upstream { ScaffoldMode::AcceptUpstream } else { ScaffoldMode::Update };
    apply_templates(&context.resolve_project()?, mode)
}
