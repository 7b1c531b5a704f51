-- The queue writes a merge down before it moves the base, so that a kill in between loses no record.
ALTER TABLE merges ADD COLUMN pending INTEGER NOT NULL DEFAULT 0;

-- Workspaces that try one task side by side.
CREATE TABLE attempts (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    contest TEXT NOT NULL, -- an id, as the name can be used again
    name TEXT NOT NULL COLLATE NOCASE,
    assistant TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The last conflict forecast.
CREATE TABLE conflicts (
    a TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    b TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE, -- the same as `a` for a conflict with its base
    files TEXT NOT NULL, -- JSON
    first_seen INTEGER NOT NULL,
    announced INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (a, b)
) STRICT, WITHOUT ROWID;
CREATE INDEX conflicts_by_b ON conflicts (b);
