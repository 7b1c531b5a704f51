-- The URL of the issue that a card was imported from.
ALTER TABLE cards ADD COLUMN issue TEXT;
