-- A copy of the team, for the rules on who mails whom. It decides nothing that is moved or committed.
CREATE TABLE team_roster (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    workspace TEXT NOT NULL,
    role TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- What sandboxed agents have asked for. The asker deletes its row.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    launch TEXT NOT NULL,
    request TEXT NOT NULL, -- JSON
    asked_at INTEGER NOT NULL,
    stage TEXT NOT NULL, -- waiting, dispatched, running, answered
    answer TEXT -- JSON
) STRICT;
