-- JSON: the commit of each ref that the base depends on, when it was last examined.
ALTER TABLE workspaces ADD COLUMN observed_tips TEXT NOT NULL DEFAULT '{}';
-- The commit after which the workspace's own commits start. NULL if the base still contains that commit.
ALTER TABLE workspaces ADD COLUMN rewritten_fork_point TEXT;

-- The commit that the merge was built on. It differs from `old_tip` if the target was behind its upstream.
ALTER TABLE merges ADD COLUMN parent_tip TEXT;
