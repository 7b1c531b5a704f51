-- The latest poll of each project's pull requests.
CREATE TABLE pull_request_polls (
    project TEXT PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    started_at INTEGER NOT NULL,
    failure_count INTEGER NOT NULL DEFAULT 0, -- consecutive failures, which lengthen the interval
    error TEXT
) STRICT, WITHOUT ROWID;

-- What the poller knows about the pull request of each workspace.
CREATE TABLE pull_request_watches (
    workspace TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    status TEXT NOT NULL, -- JSON: the status whose feedback is stored
    polled_at INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    unpushed_count INTEGER,
    repair_count INTEGER NOT NULL DEFAULT 0,
    repaired_commit TEXT,
    is_escalated INTEGER NOT NULL DEFAULT 0,
    missing_recipient TEXT
) STRICT, WITHOUT ROWID;

-- A delivered row stays, without its text, so that its id is never delivered again.
CREATE TABLE pull_request_feedback (
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id TEXT NOT NULL,
    failed_commit TEXT, -- NULL for a comment
    summary TEXT NOT NULL,
    text TEXT, -- NULL once it is delivered
    UNIQUE (workspace, id)
) STRICT;

-- JSON: the settings of the run that ended with this job in review, with which its later feedback is answered.
ALTER TABLE dispatch_jobs ADD COLUMN follow_up_settings TEXT;
