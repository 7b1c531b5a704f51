-- JSON: the last merge of the workspace's commits by a forge.
ALTER TABLE workspaces ADD COLUMN forge_merge TEXT;

-- The remote branch that a workspace is pushed to.
CREATE TABLE pushed_branches (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    remote TEXT NOT NULL,
    branch TEXT NOT NULL,
    commit_id TEXT, -- the commit that was last pushed or integrated; NULL until the first push has ended
    pending_commit TEXT -- the commit of a push that has started and not ended
) STRICT, WITHOUT ROWID;

CREATE TABLE pull_requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    location TEXT NOT NULL, -- JSON: the forge and the repository
    number INTEGER NOT NULL,
    remote TEXT NOT NULL, -- the remote that has its base
    requested_base TEXT NOT NULL, -- the base that inspan last chose for it
    status TEXT NOT NULL, -- JSON: the answer to the last successful query
    is_open INTEGER NOT NULL,
    is_unknown INTEGER NOT NULL DEFAULT 0, -- the last query failed
    had_checks INTEGER NOT NULL DEFAULT 0, -- a check of one of its commits has ended
    refreshed_at INTEGER NOT NULL, -- the start of the last query
    head_change TEXT, -- JSON: the last push, which the forge may not report yet
    requested_merge TEXT, -- JSON
    UNIQUE (workspace, location, number)
) STRICT;
CREATE INDEX open_pull_requests ON pull_requests (workspace) WHERE is_open;
