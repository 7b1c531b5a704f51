CREATE TABLE watchdog (
    stopped INTEGER NOT NULL, -- by a person, so nothing starts it but `watchdog start`
    paused INTEGER NOT NULL
) STRICT;
INSERT INTO watchdog VALUES (0, 0);

-- Each agent as the watchdog last knew it, so that a change is acted on once, whichever watchdog sees it.
CREATE TABLE sightings (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    sighting TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;

-- When a person last looked at an agent.
CREATE TABLE looks (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The command of a shell or viewer tab, for restarting it.
CREATE TABLE tab_commands (
    tab TEXT PRIMARY KEY REFERENCES tabs ON DELETE CASCADE,
    argv TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;

-- What the watchdog has done for each agent and is waiting on. Written before each action, so that none is repeated.
CREATE TABLE duties (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    duty TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;

CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    phase TEXT NOT NULL,
    project TEXT NOT NULL, -- this and the agent are empty in a summary
    agent TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;
