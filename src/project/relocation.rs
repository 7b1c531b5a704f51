//! Updates the links of worktrees and the stored paths after a repository has been moved or copied.
//!
//! The links are written before the records, and every step is idempotent, so the next command completes the work of a
//! killed one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::params;

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::sql::{JsonColumn, StoredPath};
use crate::context::app::AppContext;
use crate::context::events::record_event;
use crate::git::discover::{find_checkout_at, read_git_file, read_worktree_path};
use crate::git::{Git, worktree};
use crate::project::{Project, marker};

/// The table, the path column and the condition on the project of each stored path that can move with a repository.
const STORED_PATH_COLUMNS: [(&str, &str, &str); 4] = [
    ("workspaces", "path", "project = ?1"),
    ("trash", "files", "workspace IN (SELECT id FROM workspaces WHERE project = ?1)"),
    ("trash", "git_dir", "workspace IN (SELECT id FROM workspaces WHERE project = ?1)"),
    ("spares", "folder", "project = ?1"),
];

/// The former and the current path of a git directory, from which those of the files around it are inferred.
struct PathMapping<'a> {
    old_common_dir: &'a Path,
    new_common_dir: &'a Path,
}

impl PathMapping<'_> {
    /// Returns the path that `path` has if it moved together with the git directory.
    fn translate_path(&self, path: &Path) -> Option<PathBuf> {
        let mut prefixes = self.old_common_dir.ancestors().zip(self.new_common_dir.ancestors());
        let (suffix, new_prefix) = prefixes.find_map(|(old, new)| Some((path.strip_prefix(old).ok()?, new)))?;
        Some(new_prefix.components().chain(suffix.components()).collect())
    }

    /// Returns the current path of the file or directory that was at `path`, which need not exist.
    fn map_path(&self, path: &Path) -> PathBuf {
        if let Some(target) = path.canonicalize().ok().filter(|target| self.is_checkout(target)) {
            return target;
        }
        let Some(new_path) = self.translate_path(path) else { return path.into() };
        let has_parent = |path: &Path| path.parent().is_some_and(Path::exists);
        let has_moved = self.is_checkout(&new_path)
            || path.starts_with(self.get_moved_directory())
            || path.with_file_name("").canonicalize().is_ok_and(|parent| new_path.parent() == Some(&parent))
            || !path.exists() && (new_path.exists() || !has_parent(path) && has_parent(&new_path));
        if has_moved { new_path } else { path.into() }
    }

    /// Returns the directory that has certainly moved: the one that holds `.git` or `.bare`, or else the git directory.
    fn get_moved_directory(&self) -> &Path {
        let name = self.old_common_dir.file_name().filter(|name| name.as_encoded_bytes().starts_with(b"."));
        let has_moved_with_parent = name.is_some() && name == self.new_common_dir.file_name();
        self.old_common_dir.parent().filter(|_| has_moved_with_parent).unwrap_or(self.old_common_dir)
    }

    fn is_checkout(&self, path: &Path) -> bool {
        let checkout = find_checkout_at(path).ok().flatten();
        checkout.is_some_and(|paths| paths.root == path && paths.common_dir == self.new_common_dir)
    }

    /// Returns whether `path` is a checkout of the worktree `git_dir`, and no other repository has registered it.
    fn is_worktree_of(&self, path: &Path, git_dir: &Path) -> bool {
        let checkout = find_checkout_at(path).ok().flatten();
        let name = Path::new("worktrees").join(git_dir.file_name().unwrap_or_default());
        read_git_file(path).is_some_and(|target| target.ends_with(name))
            && checkout.is_none_or(|paths| paths.common_dir == self.new_common_dir || !paths.is_registered())
    }

    /// Links the git directory with its checkouts. For a copy, that excludes those which stayed with the original.
    fn relink_checkouts(&self, app: &AppContext, git: &Git, project: &Project, is_copy: bool) -> Result<()> {
        let old_root = &project.load_last_known_root(app)?;
        let sql = "SELECT path, project FROM workspaces WHERE phase = 'live' AND branch IS NOT NULL";
        let rows = app.state_db.query_rows(sql, [], |row| Ok((row.get::<_, StoredPath>(0)?.0, row.get(1)?)))?;
        let owners: HashMap<PathBuf, ProjectId> = rows.into_iter().collect();
        for git_dir in git.list_worktree_git_dirs() {
            let old_git_dir = self.old_common_dir.join("worktrees").join(git_dir.file_name().unwrap_or_default());
            let Some(old_path) = read_worktree_path(&git_dir, &old_git_dir) else { continue };
            let candidates =
                [Some(old_path.clone()), self.translate_path(&old_path), read_worktree_path(&git_dir, &git_dir)];
            let canonical_paths = candidates.into_iter().flatten().filter_map(|path| path.canonicalize().ok());
            let original_path = old_path.canonicalize().ok().filter(|_| is_copy);
            let mut candidates = canonical_paths.filter(|path| Some(path) != original_path.as_ref());
            let is_available = |path: &PathBuf| owners.get(path).is_none_or(|owner| *owner == project.id);
            // A copy of the repository at its former path claims the worktrees that stayed in place.
            let is_claimed_by_copy =
                !is_copy && owners.get(&old_path) == Some(&project.id) && read_git_file(&old_path) == Some(old_git_dir);
            let path = candidates.find(|path| is_available(path) && self.is_worktree_of(path, &git_dir));
            match path.or_else(|| is_claimed_by_copy.then(|| old_path.clone())) {
                Some(path) => {
                    git.repair_worktree_links(&path, &git_dir)?;
                    if let Err(error) = git.open_checkout(&path).and_then(|checkout| checkout.repair_submodule_links())
                    {
                        log::warn!("cannot repair the submodules of {}: {error:#}", path.display());
                    }
                }
                None if is_copy => {}
                None => worktree::write_worktree_path(&git_dir, &git_dir, &self.map_path(&old_path))?,
            }
        }
        // `--separate-git-dir` writes an absolute path.
        let roots = [self.translate_path(old_root), Some(old_root.into())].into_iter().flatten();
        let mut roots = roots.filter(|root| !is_copy || root != old_root);
        if let Some(root) = roots.find(|root| read_git_file(root).as_deref() == Some(self.old_common_dir))
            && (is_copy || !self.old_common_dir.exists())
        {
            worktree::write_git_file(&root, self.new_common_dir)?;
        }
        Ok(())
    }
}

/// Records that the repository of `project` is now at `new_common_dir`, and returns the updated project.
///
/// The caller holds the registry's lock.
pub(super) fn relocate_project(app: &AppContext, project: &Project, new_common_dir: &Path) -> Result<Project> {
    let (old_common_dir, old_root) = project.load_last_known_paths(app)?;
    let mapping = PathMapping { old_common_dir: &old_common_dir, new_common_dir };
    let _project_lock = project.acquire_lock(app)?;
    let identity = marker::create_marker(new_common_dir, &project.id)?;
    let git = Project { common_dir: new_common_dir.into(), ..project.clone() }.open_git(app)?;
    mapping.relink_checkouts(app, &git, project, false)?;

    let root = mapping.map_path(&old_root);
    app.state_db.run_transaction(|| {
        release_common_dir(app, new_common_dir)?;
        for (table, column, condition) in STORED_PATH_COLUMNS {
            let sql = format!("SELECT DISTINCT {column} FROM {table} WHERE {condition} AND {column} IS NOT NULL");
            for StoredPath(path) in app.state_db.query_rows(&sql, [&project.id], |row| row.get::<_, StoredPath>(0))? {
                let sql = format!("UPDATE {table} SET {column} = ?2 WHERE {condition} AND {column} = ?3");
                let values = params![project.id, StoredPath(mapping.map_path(&path)), StoredPath(&path)];
                app.state_db.execute_statement(&sql, values)?;
            }
        }
        app.state_db.execute_statement(
            "UPDATE workspaces SET path = ? WHERE project = ? AND branch IS NULL",
            params![StoredPath(&root), project.id],
        )?;
        app.state_db.execute_statement(
            "UPDATE projects SET common_dir = ?, root = ?, directory_identity = ?, former_common_dir = NULL,
                                 former_root = NULL WHERE id = ?",
            params![StoredPath(new_common_dir), StoredPath(&root), JsonColumn(identity), project.id],
        )
    })?;
    let detail = format!("from {} to {}", old_root.display(), root.display());
    record_event(app, &project.id, "project.moved", project.name.as_str(), &detail);
    Project::load_by_id(app, &project.id)
}

/// Makes the copy at `common_dir` independent of `original`: the worktrees that were copied with it become its own.
pub(super) fn detach_copy(app: &AppContext, original: &Project, common_dir: &Path) -> Result<()> {
    let mapping = PathMapping { old_common_dir: &original.common_dir, new_common_dir: common_dir };
    mapping.relink_checkouts(app, &app.open_git(common_dir)?, original, true)?;
    marker::delete_marker(common_dir, &original.id);
    Ok(())
}

/// Gives the project that is recorded at `common_dir` a path that does not exist, because another repository is there.
pub(super) fn release_common_dir(app: &AppContext, common_dir: &Path) -> Result<()> {
    let Some(project) = Project::find_by_common_dir(app, common_dir)? else { return Ok(()) };
    let placeholder = StoredPath(app.directories.state.join("missing").join(project.name.as_str()));
    app.state_db.run_transaction(|| {
        app.state_db.execute_statement(
            "UPDATE projects SET former_common_dir = common_dir, former_root = root, common_dir = ?1, root = ?1
             WHERE id = ?2",
            params![placeholder, project.id],
        )?;
        let sql = "UPDATE workspaces SET path = ? WHERE project = ? AND branch IS NULL";
        app.state_db.execute_statement(sql, params![placeholder, project.id])?;
        Ok(())
    })
}
