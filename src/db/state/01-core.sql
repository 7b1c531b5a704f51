-- Times are milliseconds since the Unix epoch. Paths are bytes.

-- The git and tmux executables that have passed the version check.
CREATE TABLE checked_programs (
    path BLOB PRIMARY KEY,
    stamp TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    common_dir BLOB NOT NULL UNIQUE,
    root BLOB NOT NULL, -- the primary checkout, or the git directory where there is none
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL COLLATE NOCASE,
    path BLOB NOT NULL,
    phase TEXT NOT NULL,
    branch TEXT, -- this and the next two are NULL for the primary checkout
    base TEXT, -- a full ref name or a commit id
    target TEXT, -- the local branch that the work merges into
    owns_branch INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX workspace_names ON workspaces (project, name) WHERE phase != 'removed';

-- Where the parts of a removed workspace went. Written before anything moves.
CREATE TABLE trash (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    files BLOB NOT NULL,
    git_dir BLOB, -- where the worktree's own git directory was
    head TEXT,
    tip TEXT, -- of the branch
    unsaved INTEGER NOT NULL, -- it held work that no commit has
    removed_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- One row for each pane that inspan launched.
CREATE TABLE tabs (
    token TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    socket BLOB NOT NULL,
    pane TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tabs_by_workspace ON tabs (workspace);

CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name TEXT NOT NULL COLLATE NOCASE,
    assistant TEXT NOT NULL,
    args TEXT NOT NULL, -- JSON: the user's own arguments
    launch TEXT NOT NULL, -- the token of its latest tab
    stopped INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    UNIQUE (project, name)
) STRICT, WITHOUT ROWID;

-- Prompts that are not yet known to have arrived.
CREATE TABLE prompts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    text TEXT NOT NULL,
    raw INTEGER NOT NULL,
    status TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX prompts_by_agent ON prompts (agent);
