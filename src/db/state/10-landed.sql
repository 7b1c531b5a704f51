-- A name can change, and be used again. NULL for an older merge whose name more than one workspace has had.
ALTER TABLE merges ADD COLUMN workspace_id TEXT;
UPDATE merges SET workspace_id = (
    SELECT min(id) FROM workspaces WHERE project = merges.project AND name = merges.workspace HAVING count(*) = 1
);

ALTER TABLE workspaces ADD COLUMN start TEXT; -- the commit at which it was made

ALTER TABLE trash ADD COLUMN checked_out TEXT; -- the branch that it was on, which need not be its own
