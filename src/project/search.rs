//! Finds a project's repository after it has moved, because nothing at its former path names the new one.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use crate::common::error::Result;
use crate::common::id::WorkspaceId;
use crate::common::sql::StoredPath;
use crate::context::app::AppContext;
use crate::git::discover::{find_worktree_git_dir, read_git_file};
use crate::project::Project;
use crate::project::marker::{DirectoryIdentity, has_marker};

const MAX_SEARCH_DEPTH: usize = 4;
const MAX_SEARCHED_DIRECTORY_COUNT: usize = 20_000;

/// Recognizes the git directory of one project, and the copies of that directory.
pub(super) struct RepositoryMatcher<'a> {
    project: &'a Project,
    /// The id and the path of each workspace that has a linked worktree, or had one.
    workspaces: Vec<(WorkspaceId, PathBuf)>,
}

impl<'a> RepositoryMatcher<'a> {
    /// Loads the records of `project` that a git directory can refer to.
    pub fn load_for_project(app: &AppContext, project: &'a Project) -> Result<Self> {
        let sql = "SELECT id, path FROM workspaces WHERE project = ? AND branch IS NOT NULL";
        let workspaces =
            app.state_db.query_rows(sql, [&project.id], |row| Ok((row.get(0)?, row.get::<_, StoredPath>(1)?.0)))?;
        Ok(Self { project, workspaces })
    }

    /// Returns whether `common_dir` is the project's git directory, or a copy of it.
    pub fn matches_directory(&self, common_dir: &Path) -> bool {
        let is_recorded_path = common_dir == self.project.common_dir;
        self.project.recognizes_directory(common_dir)
            || match self.project.directory_identity {
                Some(_) => is_recorded_path && self.has_workspace_git_dirs(common_dir),
                None => self.has_workspace_git_dirs(common_dir) || is_recorded_path && !self.was_replaced(),
            }
    }

    /// Returns whether the repository is still at its recorded path.
    pub fn matches_recorded_path(&self) -> bool {
        self.project.has_canonical_common_dir() && self.matches_directory(&self.project.common_dir)
    }

    /// Searches near the former path, near `working_directory` and in the home directory for the repository.
    ///
    /// A match with another identity is a copy, unless it is the only one and is on another file system.
    pub fn find_moved_repository(&self, app: &AppContext, working_directory: &Path) -> Result<Option<PathBuf>> {
        let former_common_dir = self.project.load_last_known_paths(app)?.0;
        let home = &app.directories.home;
        let nearby_directories = [former_common_dir.as_path(), working_directory]
            .into_iter()
            .flat_map(|path| path.ancestors().skip(1).take(3))
            .filter(|directory| directory.parent().is_some() && !home.starts_with(directory));
        // The former path comes first, because it can be a symbolic link to the new one.
        let start_directories = [former_common_dir.as_path(), home].into_iter().chain(nearby_directories);
        let other_projects = Project::list_all(app)?;
        let is_other_project = |common_dir: &Path| {
            other_projects.iter().any(|other| other.id != self.project.id && has_marker(common_dir, &other.id))
        };

        let identity = self.project.directory_identity;
        let mut matches = HashSet::new();
        for common_dir in iter_git_directories(start_directories) {
            if identity.is_some_and(|identity| identity.matches_directory(&common_dir)) {
                return Ok(Some(common_dir));
            }
            if self.matches_directory(&common_dir) && !is_other_project(&common_dir) {
                matches.insert(common_dir);
            }
        }
        let has_left_file_system = |common_dir: &PathBuf| {
            // If the former file system is unmounted, the original may still be on it.
            let former_device = former_common_dir.ancestors().find_map(read_device);
            identity.is_none_or(|identity| {
                former_device == Some(identity.device) && read_device(common_dir) != Some(identity.device)
            })
        };
        let is_unique = matches.len() == 1;
        Ok(matches.into_iter().next().filter(|common_dir| is_unique && has_left_file_system(common_dir)))
    }

    fn has_workspace_git_dirs(&self, common_dir: &Path) -> bool {
        self.workspaces.iter().any(|(id, path)| {
            common_dir.join("inspan/trash").join(id.as_str()).exists()
                || find_worktree_git_dir(common_dir, path).is_some()
        })
    }

    /// Returns whether the directory at the recorded path is newer than the project, and a worktree has outlived it.
    fn was_replaced(&self) -> bool {
        let identity = DirectoryIdentity::read_from_directory(&self.project.common_dir);
        let registration_time = self.project.created_at.to_timestamp().as_nanosecond();
        let birth_time = identity.and_then(|identity| identity.birth_time);
        birth_time.is_some_and(|birth_time| i128::from(birth_time) > registration_time)
            && self.workspaces.iter().any(|(_, path)| read_git_file(path).is_some())
    }
}

fn read_device(directory: &Path) -> Option<u64> {
    Some(DirectoryIdentity::read_from_directory(directory)?.device)
}

/// Yields the canonical git directories at and below `start_directories`, nearest first.
///
/// It does not descend into hidden directories, symbolic links, or checkouts other than a start directory.
fn iter_git_directories<'a>(start_directories: impl Iterator<Item = &'a Path>) -> impl Iterator<Item = PathBuf> {
    let mut queue: VecDeque<(PathBuf, usize)> =
        start_directories.filter_map(|directory| Some((directory.canonicalize().ok()?, 0))).collect();
    let mut visited = HashSet::new();
    let is_git_directory = |path: &Path| path.join("HEAD").is_file() && path.join("objects").is_dir();
    std::iter::from_fn(move || {
        while visited.len() < MAX_SEARCHED_DIRECTORY_COUNT {
            let (directory, depth) = queue.pop_front()?;
            if !visited.insert(directory.clone()) {
                continue;
            }
            if is_git_directory(&directory) {
                return Some(directory);
            }
            let is_checkout = depth > 0 && directory.join(".git").exists();
            for entry in directory.read_dir().into_iter().flatten().flatten() {
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                let is_searched = match entry.file_type() {
                    Ok(file_type) if !file_type.is_dir() => false,
                    _ if is_hidden => is_git_directory(&entry.path()),
                    _ => depth < MAX_SEARCH_DEPTH && !is_checkout && entry.file_name() != "node_modules",
                };
                if is_searched && is_hidden {
                    queue.push_front((entry.path(), depth));
                } else if is_searched {
                    queue.push_back((entry.path(), depth + 1));
                }
            }
        }
        None
    })
}
