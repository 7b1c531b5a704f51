-- The watchdog asks for one recipient's at a time, so that mail which nobody will be told of costs nothing.
DROP INDEX unannounced;
CREATE INDEX unannounced ON deliveries (recipient, workspace) WHERE archived_at IS NULL AND announced_at IS NULL;
