DROP VIEW content_documents;
CREATE INDEX content_claims_by_digest ON content_claims (digest);
CREATE TABLE owned_contents (
    digest BYTEA NOT NULL,
    gateway_id TEXT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (digest, gateway_id)
);
-- What nothing names any more goes to the oldest gateway, where an erasure can still reach it.
INSERT INTO owned_contents
SELECT c.digest,
       COALESCE(claim.gateway_id, (SELECT gateway_id FROM environments ORDER BY created_at, id LIMIT 1)),
       c.bytes
FROM contents c LEFT JOIN (SELECT DISTINCT digest, gateway_id FROM content_claims) claim ON claim.digest = c.digest;
DROP TABLE content_claims;
DROP TABLE contents;
ALTER TABLE owned_contents RENAME TO contents;

-- This stands where content was, until the same bytes are stored again.
CREATE TABLE erased_contents (
    digest BYTEA NOT NULL,
    gateway_id TEXT NOT NULL,
    erased_at BIGINT NOT NULL,
    PRIMARY KEY (digest, gateway_id)
);
ALTER TABLE test_cases ADD COLUMN erased_at BIGINT;

-- A run's digest covers labels and field names, so it is kept here before any of those is erased.
CREATE TABLE kept_digests (
    run_id TEXT PRIMARY KEY REFERENCES runs,
    record_digest BYTEA NOT NULL
);
ALTER TABLE runs ADD COLUMN content_erased_at BIGINT;

-- NULL keeps for good, so an upgrade deletes nothing.
ALTER TABLE environments ADD COLUMN run_content_days BIGINT;
ALTER TABLE environments ADD COLUMN traffic_record_days BIGINT;
ALTER TABLE environments ADD COLUMN run_content_erased_before BIGINT NOT NULL DEFAULT 0;

-- Each erasure moves this count, which tells every node to drop what it holds in memory.
ALTER TABLE installation ADD COLUMN erasures BIGINT NOT NULL DEFAULT 0;
-- SQLite's file may still hold deleted bytes, as any that an earlier version wrote does.
ALTER TABLE installation ADD COLUMN needs_compacting BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE installation SET needs_compacting = EXISTS (SELECT 1 FROM environments);
