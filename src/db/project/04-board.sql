-- Cards are never removed: clearing one sets deleted_at. Ids are kept in capitals.

CREATE TABLE cards (
    number INTEGER PRIMARY KEY, -- the order of creation
    id TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    type TEXT NOT NULL,
    owner TEXT COLLATE NOCASE,
    owner_type TEXT NOT NULL,
    reviewer TEXT,
    author TEXT,
    workspace TEXT,
    priority INTEGER,
    tags TEXT NOT NULL, -- JSON, as are the next two
    gates TEXT NOT NULL,
    work TEXT,
    captured INTEGER NOT NULL,
    touched INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    started_at INTEGER,
    claimed_at INTEGER,
    archived_at INTEGER,
    deleted_at INTEGER,
    description TEXT NOT NULL
) STRICT;
CREATE INDEX cards_on_board ON cards (status, owner) WHERE archived_at IS NULL AND deleted_at IS NULL;
CREATE INDEX cards_by_commit ON cards (work ->> 'commit') WHERE work IS NOT NULL;

CREATE TABLE card_counters (prefix TEXT PRIMARY KEY, last INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE dependencies (
    card TEXT NOT NULL,
    needs TEXT NOT NULL,
    PRIMARY KEY (card, needs)
) STRICT, WITHOUT ROWID;

CREATE TABLE card_log (
    card TEXT NOT NULL,
    line INTEGER NOT NULL,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (card, line)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER card_log_stays BEFORE DELETE ON card_log BEGIN SELECT raise(ABORT, 'the log is append-only'); END;
CREATE TRIGGER card_log_holds BEFORE UPDATE ON card_log BEGIN SELECT raise(ABORT, 'the log is append-only'); END;

CREATE TABLE custom_columns (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

-- The gates that the user configured. A scope is `column`, `type NAME` or `worker NAME`.
CREATE TABLE gates (
    status TEXT NOT NULL,
    scope TEXT NOT NULL,
    items TEXT NOT NULL, -- JSON
    PRIMARY KEY (status, scope)
) STRICT, WITHOUT ROWID;

-- Prompts on their way to an agent that are to make no card.
CREATE TABLE exempt_prompts (agent TEXT NOT NULL COLLATE NOCASE, digest TEXT NOT NULL, at INTEGER NOT NULL) STRICT;
