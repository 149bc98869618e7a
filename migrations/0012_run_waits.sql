-- The node that holds a run notes here what the run is waiting for, each time that it renews its lease.
ALTER TABLE runs ADD COLUMN wait_cause TEXT;
ALTER TABLE runs ADD COLUMN wait_arm BIGINT;
ALTER TABLE runs ADD COLUMN wait_until BIGINT;

-- A provider's limit that stopped an arm, or the judge, lifts at this time.
ALTER TABLE runs ADD COLUMN limit_lifts_at BIGINT;
