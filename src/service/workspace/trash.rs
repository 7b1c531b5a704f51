//! Lists and empties the trash of a project.

use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::name::Name;
use crate::common::suggest::build_not_found_error;
use crate::common::text::serialize_path;
use crate::common::time::Time;
use crate::context::app::AppContext;
use crate::merge::history::prune_merge_records;
use crate::project::Project;
use crate::service::context::RequestContext;
use crate::service::workspace::batch::BatchResponse;
use crate::workspace::lifecycle::archive::{ArchiveScope, archive_old_records};
use crate::workspace::lifecycle::eviction;
use crate::workspace::lifecycle::eviction::{IrreplaceableContent, TrashedWorkspace};
use crate::workspace::lifecycle::trash::format_rescue_ref;

define_error_codes! {
    /// No entry in the trash has the given name.
    TRASH_ENTRY_NOT_FOUND: Failed,
    /// An entry in the trash was kept, because it has uncommitted work or a nested repository.
    TRASH_ENTRY_PROTECTED: Refused,
}

/// The request of [`plan_empty_trash`].
#[derive(Serialize, Deserialize)]
pub struct EmptyTrashRequest {
    /// The workspaces whose files are deleted. An empty list selects all.
    pub names: Vec<String>,
    /// Deletes uncommitted work and nested repositories too.
    pub force: bool,
}

/// The response of [`plan_empty_trash`].
#[derive(Serialize)]
pub struct EmptyTrashPlan {
    pub entries_to_delete: Vec<TrashedWorkspace>,
    pub protected_entries: Vec<TrashedWorkspace>,
    #[serde(skip)]
    project: Project,
    #[serde(skip)]
    archive_scope: ArchiveScope,
}

/// The JSON form of a [`TrashedWorkspace`].
#[derive(Serialize)]
struct TrashRow<'a> {
    name: &'a Name,
    removed_at: Time,
    bytes: u64,
    kept_for: Option<IrreplaceableContent>,
    #[serde(serialize_with = "serialize_path")]
    path: &'a Path,
    rescue_ref: String,
}

impl Serialize for TrashedWorkspace {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = TrashRow {
            name: &self.workspace.name,
            removed_at: self.entry.removed_at,
            bytes: self.bytes,
            kept_for: self.retention_reason,
            path: &self.entry.files_directory,
            rescue_ref: format_rescue_ref(&self.workspace),
        };
        row.serialize(serializer)
    }
}

/// Enforces the limits of the trash, then lists the entries with one of `names`, or all if it is empty, newest first.
pub fn list_trash(context: &RequestContext, names: &[String]) -> Result<Vec<TrashedWorkspace>> {
    let app = context.get_app()?;
    let project = context.resolve_project()?;
    if let Err(error) = enforce_trash_limits(app, &project) {
        context.report_warning(Diagnostic::from_error(&error));
    }
    select_entries(app, &project, names)
}

/// Deletes the reproducible files that exceed the limits of the trash, and archives the old records without files.
pub fn enforce_trash_limits(app: &AppContext, project: &Project) -> Result<()> {
    let result = eviction::evict_excess_trash(app, project);
    prune_records(app, project, ArchiveScope::WithoutSettings).and(result)
}

fn prune_records(app: &AppContext, project: &Project, scope: ArchiveScope) -> Result<()> {
    if archive_old_records(app, project, scope)? { prune_merge_records(app, project) } else { Ok(()) }
}

fn select_entries(app: &AppContext, project: &Project, names: &[String]) -> Result<Vec<TrashedWorkspace>> {
    let mut entries = eviction::list_trashed_workspaces(app, project)?;
    for name in names {
        if !entries.iter().any(|trashed| trashed.workspace.name.matches_ignore_case(name)) {
            let known_names = entries.iter().map(|trashed| trashed.workspace.name.as_str());
            return Err(build_not_found_error(TRASH_ENTRY_NOT_FOUND, "entry in the trash", name, known_names).into());
        }
    }
    if !names.is_empty() {
        entries.retain(|trashed| names.iter().any(|name| trashed.workspace.name.matches_ignore_case(name)));
    }
    Ok(entries)
}

/// Selects the entries whose files [`execute_empty_trash`] deletes.
pub fn plan_empty_trash(context: &RequestContext, request: EmptyTrashRequest) -> Result<EmptyTrashPlan> {
    let project = context.resolve_project()?;
    let (entries_to_delete, protected_entries) = select_entries(context.get_app()?, &project, &request.names)?
        .into_iter()
        .partition(|trashed| request.force || trashed.get_protected_work().is_none());
    let archive_scope = if request.names.is_empty() { ArchiveScope::All } else { ArchiveScope::WithoutSettings };
    Ok(EmptyTrashPlan { entries_to_delete, protected_entries, project, archive_scope })
}

/// Deletes the files of the planned entries permanently. The response has an error if any entry was protected.
pub fn execute_empty_trash(context: &RequestContext, plan: EmptyTrashPlan) -> Result<BatchResponse<TrashedWorkspace>> {
    let app = context.get_app()?;
    let trash_lock = eviction::lock_trash(app, &plan.project)?;
    // On a full disk, one entry may free too little space to record its deletion, so a failure stops no other.
    let results: Vec<_> =
        plan.entries_to_delete.iter().map(|trashed| eviction::delete_trashed_files(app, trashed)).collect();
    results.into_iter().collect::<Result<()>>()?;
    drop(trash_lock);
    if let Err(error) = prune_records(app, &plan.project, plan.archive_scope) {
        context.report_warning(Diagnostic::from_error(&error));
    }
    let error = (!plan.protected_entries.is_empty()).then(|| {
        let entry_list = format_entry_list(&plan.protected_entries);
        let message = format!("these entries have work that exists nowhere else, and were kept: {entry_list}");
        Diagnostic::new(TRASH_ENTRY_PROTECTED, message)
            .with_hint("restore one with `inspan workspace undo NAME`, or add `--force`")
    });
    Ok(BatchResponse { results: plan.entries_to_delete, error })
}

/// Formats the names of `entries`, each with its irreplaceable content in parentheses.
pub fn format_entry_list(entries: &[TrashedWorkspace]) -> String {
    let labels: Vec<String> = entries
        .iter()
        .map(|trashed| match trashed.retention_reason {
            Some(content) => format!("`{}` ({content})", trashed.workspace.name),
            None => format!("`{}`", trashed.workspace.name),
        })
        .collect();
    labels.join(", ")
}
