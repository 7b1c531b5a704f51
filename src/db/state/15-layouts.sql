-- JSON: the inode of the git directory. NULL until that directory has the project's marker.
ALTER TABLE projects ADD COLUMN directory_identity TEXT;
-- The last known paths of a project that has yielded them to another repository. Otherwise NULL.
ALTER TABLE projects ADD COLUMN former_common_dir BLOB;
ALTER TABLE projects ADD COLUMN former_root BLOB;

-- 'started' or 'finished' once the reproducible files are deleted. Otherwise NULL.
ALTER TABLE trash ADD COLUMN expiry TEXT;
-- The NUL-separated paths that expiry deleted because the primary checkout has equal files.
ALTER TABLE trash ADD COLUMN expired_copies BLOB NOT NULL DEFAULT x'';
-- A submodule no longer counts as a nested repository, so these entries are measured again.
UPDATE trash SET bytes = NULL, has_repository = NULL WHERE has_repository;
