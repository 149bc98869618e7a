-- Rebuilds the table, because SQLite can change neither a primary key nor a NOT NULL in place.
-- A row is committed before its call is sent. That mark is why no call is paid twice.
CREATE TABLE calls_with_attempts (
    allocation_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    arm BIGINT NOT NULL,
    role TEXT NOT NULL,
    -- The first call for a cell is 1, and its second try is 2.
    attempt BIGINT NOT NULL,
    connection_id TEXT NOT NULL,
    model TEXT NOT NULL,
    state TEXT NOT NULL,
    -- It is null for a connection test of a model that has no confirmed price.
    maximum_nano_usd BIGINT,
    charged_nano_usd BIGINT,
    usage TEXT,
    sent_at BIGINT NOT NULL,
    settled_by TEXT,
    settlement_note_digest BYTEA,
    PRIMARY KEY (allocation_id, ordinal, arm, role, attempt)
);
INSERT INTO calls_with_attempts
SELECT allocation_id, ordinal, arm, role, 1, connection_id, model, state, maximum_nano_usd, charged_nano_usd, usage,
       sent_at, settled_by, settlement_note_digest
FROM calls;
DROP TABLE calls;
ALTER TABLE calls_with_attempts RENAME TO calls;
CREATE INDEX calls_unpriced ON calls (allocation_id) WHERE state IN ('uncertain', 'settled');

ALTER TABLE allocations ADD COLUMN calls_without_price BIGINT NOT NULL DEFAULT 0;
