-- Tells a process from a later one with its id, even after the clock was set.
ALTER TABLE tabs ADD COLUMN birth TEXT;
ALTER TABLE script_runs ADD COLUMN birth TEXT;
