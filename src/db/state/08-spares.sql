-- A project's spare checkout. The row comes before the folder, so that no folder is ever forgotten.
CREATE TABLE spares (
    project TEXT PRIMARY KEY REFERENCES projects (id) ON DELETE CASCADE,
    folder BLOB NOT NULL,
    made_at INTEGER NOT NULL,
    -- What it was made from, as JSON. NULL while it is being made, and once it was tried.
    content TEXT
) STRICT;
