//! Creates the team's files from templates, and updates them without losing the user's edits.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::common::error::{Context, Diagnostic, Result, define_error_codes};
use crate::config::repository::REPOSITORY_CONFIG_FILE;
use crate::project::Project;
use crate::team::config::{TEAM_CONFIG_TEMPLATE, TeamConfig};
use crate::team::files::{
    TEAM_DIRECTORY, append_to_team_file, read_team_file, require_team_directory, write_team_file,
};

define_error_codes! {
    /// The repository is bare, so it has no primary checkout for a team's files.
    TEAM_REPOSITORY_IS_BARE: Failed,
}

/// Pairs each path, which is relative to the team directory, with the text of its template.
macro_rules! include_templates {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("templates/", $path)))),*] };
}

/// The files that `team update` keeps in sync with their templates.
const MANAGED_TEMPLATES: [(&str, &str); 5] =
    include_templates!["rules.md", "style.md", "roles/lead.md", "roles/builder.md", "roles/reviewer.md"];
/// The initial content of the knowledge base, which is never updated.
const KNOWLEDGE_BASE_TEMPLATES: [(&str, &str); 4] =
    include_templates!["brain/now.md", "brain/facts.md", "brain/decisions.md", "brain/lessons.md"];
const IDENTITY_TEMPLATE: &str = include_str!("templates/identity.md");
const CUSTOM_ROLE_TEMPLATE: &str = include_str!("templates/role.md");
/// The directory in which cmux-factory stores a team.
pub const CMUX_FACTORY_DIRECTORY: &str = ".factory";
/// Maps each managed file to the digest of the template that was last applied to it or written beside it.
const TEMPLATE_DIGESTS_FILE: &str = ".inspan/team/templates.json";

/// How [`apply_templates`] treats a managed file that exists. Every mode creates the missing files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScaffoldMode {
    /// Keeps it.
    Init,
    /// Updates it unless the user has edited it.
    Update,
    /// Updates it, and keeps a backup if the user has edited it.
    AcceptUpstream,
}

/// What [`apply_templates`] did to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ScaffoldAction {
    Created,
    /// The file was imported from cmux-factory's directory.
    Copied,
    Kept,
    Updated,
    /// Both the file and its template changed. The template was written beside it, with the suffix `.new`.
    Conflict,
    /// The template replaced the edited file, which was saved with the suffix `.old`.
    Replaced,
}

/// One file that [`apply_templates`] processed.
#[derive(Serialize)]
pub struct ScaffoldedFile {
    /// The path, relative to the primary checkout.
    pub path: String,
    pub action: ScaffoldAction,
}

/// The digests of the three versions of a managed file.
struct FileDigests<'a> {
    local: String,
    /// The template that was last applied or written beside the file.
    previous_template: Option<&'a str>,
    template: String,
}

/// Creates or updates the team's config and files in the primary checkout of `project`.
pub fn apply_templates(project: &Project, mode: ScaffoldMode) -> Result<Vec<ScaffoldedFile>> {
    let root = &project.root;
    if *root == project.common_dir {
        let message = "a bare repository has no primary checkout to hold a team's files";
        return Err(Diagnostic::new(TEAM_REPOSITORY_IS_BARE, message).into());
    }
    if mode != ScaffoldMode::Init {
        require_team_directory(project)?;
    }
    let mut files = Vec::new();
    if TeamConfig::load_from_checkout(root)?.is_none() {
        files.push(append_default_team_config(root)?);
    }
    let team_config = TeamConfig::load_from_checkout(root)?.context("the team's config was removed")?;
    team_config.ensure_no_misspelled_roles(root)?;
    files.extend(apply_managed_templates(root, mode)?);
    for (name, template) in list_unmanaged_templates(&team_config) {
        files.push(match import_cmux_factory_file(root, &name, mode)? {
            Some(imported_file) => imported_file,
            None => apply_template(root, &name, &template, None, ScaffoldMode::Init)?,
        });
    }
    Ok(files)
}

fn append_default_team_config(root: &Path) -> Result<ScaffoldedFile> {
    let (action, separator) = if root.join(REPOSITORY_CONFIG_FILE).exists() {
        (ScaffoldAction::Updated, "\n")
    } else {
        (ScaffoldAction::Created, "")
    };
    append_to_team_file(root, REPOSITORY_CONFIG_FILE, &format!("{separator}{TEAM_CONFIG_TEMPLATE}"))?;
    Ok(ScaffoldedFile { path: REPOSITORY_CONFIG_FILE.into(), action })
}

/// Applies [`MANAGED_TEMPLATES`], and records their digests.
fn apply_managed_templates(root: &Path, mode: ScaffoldMode) -> Result<Vec<ScaffoldedFile>> {
    let stored_digests: BTreeMap<String, String> = match read_team_file(root, TEMPLATE_DIGESTS_FILE)? {
        Some(json) => serde_json::from_str(&json)
            .with_context(|| format!("{TEMPLATE_DIGESTS_FILE} is not valid, and can be deleted"))?,
        None => BTreeMap::new(),
    };
    let mut digests = stored_digests.clone();
    let mut files = Vec::new();
    for (name, template) in MANAGED_TEMPLATES {
        let file = match import_cmux_factory_file(root, name, mode)? {
            Some(imported_file) => imported_file,
            None => apply_template(root, name, template, stored_digests.get(name).map(String::as_str), mode)?,
        };
        if mode != ScaffoldMode::Init || file.action != ScaffoldAction::Kept {
            digests.insert(name.into(), compute_digest(template));
        }
        files.push(file);
    }
    if digests != stored_digests {
        write_team_file(root, TEMPLATE_DIGESTS_FILE, &(serde_json::to_string_pretty(&digests)? + "\n"))?;
    }
    Ok(files)
}

/// Lists the name and the initial text of each file that is created once: custom roles, identities, knowledge base.
fn list_unmanaged_templates(team_config: &TeamConfig) -> impl Iterator<Item = (String, String)> {
    let custom_roles: BTreeMap<String, String> = team_config
        .iter_members()
        .filter(|(_, member)| member.get_standard_role().is_none())
        .map(|(_, member)| {
            (member.get_role_file_path(), CUSTOM_ROLE_TEMPLATE.replace("{role}", member.role_name.as_str()))
        })
        .collect();
    let identities = team_config
        .iter_members()
        .map(|(name, _)| (format!("identities/{name}.md"), IDENTITY_TEMPLATE.replace("{name}", name.as_str())));
    let knowledge_base = KNOWLEDGE_BASE_TEMPLATES.map(|(name, template)| (name.into(), template.into()));
    custom_roles.into_iter().chain(identities).chain(knowledge_base)
}

/// In mode `Init`, copies the missing team file `name` from its cmux-factory counterpart, if there is one.
///
/// Rules and roles are not imported, because they describe the commands of cmux-factory.
fn import_cmux_factory_file(root: &Path, name: &str, mode: ScaffoldMode) -> Result<Option<ScaffoldedFile>> {
    if mode != ScaffoldMode::Init {
        return Ok(None);
    }
    let source_name = match name.strip_suffix(".md").map(|stem| stem.split_once('/').unwrap_or(("", stem))) {
        Some(("", "style")) => "config/STYLE.md".into(),
        Some(("identities", member)) => format!("agents/{member}/IDENTITY.md"),
        Some(("brain", stem)) => format!("brain/{}.md", stem.to_uppercase()),
        _ => return Ok(None),
    };
    let path = format!("{TEAM_DIRECTORY}/{name}");
    if !root.join(CMUX_FACTORY_DIRECTORY).is_dir() || read_team_file(root, &path)?.is_some() {
        return Ok(None);
    }
    let Some(text) = read_team_file(root, &format!("{CMUX_FACTORY_DIRECTORY}/{source_name}"))? else {
        return Ok(None);
    };
    write_team_file(root, &path, &text)?;
    Ok(Some(ScaffoldedFile { path, action: ScaffoldAction::Copied }))
}

/// Creates or updates the team file `name` from `template`.
fn apply_template(
    root: &Path,
    name: &str,
    template: &str,
    previous_template_digest: Option<&str>,
    mode: ScaffoldMode,
) -> Result<ScaffoldedFile> {
    let path = format!("{TEAM_DIRECTORY}/{name}");
    let Some(local_text) = read_team_file(root, &path)? else {
        write_team_file(root, &path, template)?;
        return Ok(ScaffoldedFile { path, action: ScaffoldAction::Created });
    };
    let digests = FileDigests {
        local: compute_digest(&local_text),
        previous_template: previous_template_digest,
        template: compute_digest(template),
    };
    let conflict_path = format!("{path}.new");
    let conflict_digest = read_team_file(root, &conflict_path)?.map(|text| compute_digest(&text));
    let has_conflict_file = conflict_digest.is_some();
    // A `.new` file that matches neither template contains the user's edits, which must not be lost.
    let is_conflict_file_edited =
        conflict_digest.is_some_and(|digest| digests.previous_template != Some(&digest) && digest != digests.template);
    let action = choose_scaffold_action(mode, &digests, has_conflict_file);
    match action {
        // The edited `.new` file is based on the current template.
        ScaffoldAction::Conflict if is_conflict_file_edited && digests.previous_template == Some(&digests.template) => {
        }
        ScaffoldAction::Conflict => {
            if is_conflict_file_edited {
                create_backup(root, &conflict_path)?;
            }
            write_team_file(root, &conflict_path, template)?;
        }
        ScaffoldAction::Replaced => {
            create_backup(root, &path)?;
            write_team_file(root, &path, template)?;
            if has_conflict_file && !is_conflict_file_edited {
                std::fs::remove_file(root.join(conflict_path))?;
            }
        }
        ScaffoldAction::Updated => write_team_file(root, &path, template)?,
        ScaffoldAction::Created | ScaffoldAction::Copied | ScaffoldAction::Kept => {}
    }
    Ok(ScaffoldedFile { path, action })
}

/// Chooses the action for an existing file. `has_conflict_file` means that a `.new` file has not been merged yet.
fn choose_scaffold_action(mode: ScaffoldMode, digests: &FileDigests, has_conflict_file: bool) -> ScaffoldAction {
    let FileDigests { local, previous_template, template } = digests;
    match mode {
        ScaffoldMode::Init => ScaffoldAction::Kept,
        _ if local == template => ScaffoldAction::Kept,
        _ if *previous_template == Some(local) => ScaffoldAction::Updated,
        _ if *previous_template == Some(template) && !has_conflict_file => ScaffoldAction::Kept,
        ScaffoldMode::Update => ScaffoldAction::Conflict,
        ScaffoldMode::AcceptUpstream => ScaffoldAction::Replaced,
    }
}

/// Computes the SHA-256 digest of `text`, ignoring trailing whitespace.
fn compute_digest(text: &str) -> String {
    hex::encode(Sha256::digest(text.trim_end()))
}

/// Copies the file at `path` to the first unused path of `<path>.old`, `<path>.old.old` and so on.
fn create_backup(root: &Path, path: &str) -> Result<()> {
    let mut backup_path = format!("{path}.old");
    while root.join(&backup_path).symlink_metadata().is_ok() {
        backup_path += ".old";
    }
    write_team_file(root, &backup_path, &read_team_file(root, path)?.unwrap_or_default())
}
