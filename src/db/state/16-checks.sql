-- The ports of a scratch worktree. They are reserved while it exists.
CREATE TABLE scratch_ports (
    path BLOB PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    first INTEGER NOT NULL UNIQUE,
    last INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
