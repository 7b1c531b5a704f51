-- A shelved workspace has a row in `trash` too, and never expires.
ALTER TABLE trash ADD COLUMN changed_files INTEGER NOT NULL DEFAULT 0;
ALTER TABLE trash ADD COLUMN bytes INTEGER; -- this and the next are NULL until measured
ALTER TABLE trash ADD COLUMN has_repository INTEGER;
ALTER TABLE trash ADD COLUMN emptied INTEGER NOT NULL DEFAULT 0; -- its files are deleted; its commits are not
ALTER TABLE trash ADD COLUMN first_port INTEGER; -- the range to take again, if it is free
ALTER TABLE trash ADD COLUMN last_port INTEGER;

-- A confirmed shelve or remove that has not ended yet.
CREATE TABLE teardowns (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    goal TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- No foreign key: a range can outlive its workspace, as an orphan.
CREATE TABLE ports (
    workspace TEXT PRIMARY KEY,
    first INTEGER NOT NULL UNIQUE,
    last INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The repository config that the user approved.
CREATE TABLE trust (
    project TEXT PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    file TEXT NOT NULL,
    text TEXT NOT NULL,
    approved_at INTEGER NOT NULL
) STRICT;

-- Each approved version of the script files that it names.
CREATE TABLE trusted_files (
    project TEXT NOT NULL REFERENCES trust ON DELETE CASCADE,
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (project, path, digest)
) STRICT;

CREATE TABLE project_variables (
    owner TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;

CREATE TABLE workspace_variables (
    owner TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;

ALTER TABLE workspaces ADD COLUMN scripts TEXT NOT NULL DEFAULT '{}'; -- JSON

CREATE TABLE script_runs (
    id TEXT NOT NULL UNIQUE, -- also the token of its tab, if it has one
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    script TEXT NOT NULL,
    state TEXT NOT NULL,
    status INTEGER,
    pid INTEGER NOT NULL, -- the process that answers for it, and a time at which it lived
    pid_at INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    released INTEGER NOT NULL DEFAULT 0 -- a setup that no longer holds prompts
) STRICT;
CREATE INDEX script_runs_by_workspace ON script_runs (workspace, script);

CREATE TABLE merges (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    workspace TEXT NOT NULL, -- its name then
    target TEXT NOT NULL,
    old_tip TEXT NOT NULL,
    new_tip TEXT NOT NULL
) STRICT;
