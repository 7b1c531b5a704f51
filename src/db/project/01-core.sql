-- What an agent's hooks have reported in its latest launch.
CREATE TABLE runs (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    launch TEXT NOT NULL,
    phase TEXT NOT NULL,
    phase_at INTEGER NOT NULL,
    conversation TEXT,
    transcript TEXT,
    restarts_quietly INTEGER NOT NULL -- it reports a new conversation just as it reports its own start
) STRICT, WITHOUT ROWID;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL COLLATE NOCASE,
    launch TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    prompt TEXT NOT NULL, -- its start
    outcome TEXT, -- NULL while it runs
    reply TEXT
) STRICT;
CREATE INDEX turns_by_agent ON turns (agent, id);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;

CREATE TABLE roster (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    workspace TEXT NOT NULL,
    workspace_name TEXT NOT NULL,
    in_primary_checkout INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX prompts_delivered ON events (subject, id) WHERE kind = 'prompt.delivered';
