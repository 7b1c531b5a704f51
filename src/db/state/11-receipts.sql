-- A stored prompt whose sender waits for the reply. The row outlives the prompt's own.
CREATE TABLE receipts (
    prompt INTEGER PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    waiter INTEGER NOT NULL, -- the sender's process id
    receipt TEXT -- JSON, once it has arrived
) STRICT;
