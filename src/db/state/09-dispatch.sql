-- Each run of `board dispatch` that has not given its summary. It lives while it holds the lock of its id.
CREATE TABLE dispatchers (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    settings TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;

-- The latest attempt at each card that dispatch has taken.
CREATE TABLE dispatch_jobs (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    card TEXT NOT NULL,
    dispatcher TEXT REFERENCES dispatchers ON DELETE SET NULL,
    ended INTEGER NOT NULL,
    job TEXT NOT NULL, -- JSON
    UNIQUE (project, card)
) STRICT;
CREATE INDEX open_dispatch_jobs ON dispatch_jobs (project) WHERE NOT ended;
CREATE INDEX dispatch_jobs_by_dispatcher ON dispatch_jobs (dispatcher);
