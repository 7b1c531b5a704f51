-- Each approved version of a repository's git hooks, of the files that they use, and of its git settings that name a program.
CREATE TABLE trusted_git_programs (
    project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    text TEXT NOT NULL,
    approved_at INTEGER NOT NULL,
    UNIQUE (project, name, digest)
) STRICT;
