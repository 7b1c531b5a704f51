-- A project has one team. A name can pass to an agent of another workspace, which is then no member.
CREATE TABLE team_members (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    role TEXT NOT NULL,
    placed_at TEXT -- the commit that a review assignment last checked out
) STRICT, WITHOUT ROWID;
