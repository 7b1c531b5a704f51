-- The conversation has had a prompt. One that has not cannot be resumed.
ALTER TABLE runs ADD COLUMN has_history INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET has_history = phase != 'fresh';

-- What each agent last said of itself.
CREATE TABLE check_ins (
    agent TEXT PRIMARY KEY COLLATE NOCASE,
    state TEXT NOT NULL,
    summary TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
