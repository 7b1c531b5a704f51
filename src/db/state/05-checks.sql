-- Each run of a check on a commit. It is here, and not beside the cards, so that a sandboxed agent cannot write one.
CREATE TABLE checks (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    command TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    exit_status INTEGER, -- NULL while it runs, and if it gave no result
    output TEXT NOT NULL DEFAULT '' -- the tail
) STRICT;
CREATE INDEX checks_by_commit ON checks (project, commit_id);
