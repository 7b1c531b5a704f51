ALTER TABLE agents ADD COLUMN role TEXT;
-- Its assistant has no means to take a role, so the role goes ahead of its next prompt.
ALTER TABLE agents ADD COLUMN role_due INTEGER NOT NULL DEFAULT 0;
-- The id of the dialog whose options a person last listed.
ALTER TABLE agents ADD COLUMN listed_dialog TEXT;

-- How far an agent's transcript has been read, and what it held.
CREATE TABLE transcripts (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    path BLOB NOT NULL,
    digest TEXT NOT NULL -- JSON
) STRICT, WITHOUT ROWID;
