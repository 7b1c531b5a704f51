-- A name can pass to another agent, so an address is a name and a workspace's id. That is NULL for one who is no agent.

CREATE TABLE messages (
    id INTEGER PRIMARY KEY, -- none is ever deleted, so no id is used twice
    thread INTEGER REFERENCES messages, -- its first message; NULL in that one
    sender TEXT NOT NULL COLLATE NOCASE,
    sender_workspace TEXT,
    kind TEXT NOT NULL,
    urgent INTEGER NOT NULL,
    base TEXT,
    head TEXT,
    sent_at INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX messages_by_sender ON messages (sender, sent_at);
CREATE INDEX messages_by_thread ON messages (thread) WHERE thread IS NOT NULL;

CREATE TABLE deliveries (
    message INTEGER NOT NULL REFERENCES messages,
    recipient TEXT NOT NULL COLLATE NOCASE,
    workspace TEXT,
    announced_at INTEGER, -- when the recipient was told that it waits
    archived_at INTEGER, -- NULL while it is unread
    PRIMARY KEY (message, recipient)
) STRICT, WITHOUT ROWID;
CREATE INDEX unread ON deliveries (recipient, workspace) WHERE archived_at IS NULL;
