-- The watchdog's leave for an agent's next `Stop` hook to send it on to its mail.
ALTER TABLE runs ADD COLUMN wake_at_stop INTEGER NOT NULL DEFAULT 0;

CREATE INDEX unannounced ON deliveries (message) WHERE archived_at IS NULL AND announced_at IS NULL;
