-- Both are partial, so that sending mail or adding an ordinary card writes to neither.
CREATE INDEX archived ON deliveries (recipient) WHERE archived_at IS NOT NULL;
CREATE INDEX cards_flagged ON cards (status)
    WHERE (captured OR tags LIKE '%needs:you%' OR reviewer LIKE 'human') AND archived_at IS NULL AND deleted_at IS NULL;
