-- A chain of runs, one at a time. Each round, from a start or a continuation to an end, has one allocation.
CREATE TABLE shortlists (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    comparison_id TEXT NOT NULL REFERENCES comparisons,
    number BIGINT NOT NULL,
    idempotency_key TEXT NOT NULL,
    reuse_shortlist_id TEXT,
    started_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    round BIGINT NOT NULL,
    -- The comparison's runs from this number on belong to the present round.
    first_run_number BIGINT NOT NULL,
    goal TEXT NOT NULL,
    ceiling_micro_usd BIGINT NOT NULL,
    allocation_id TEXT NOT NULL REFERENCES allocations,
    credential TEXT NOT NULL,
    state TEXT NOT NULL,
    blocker TEXT,
    canceled_at BIGINT,
    finished_at BIGINT,
    UNIQUE (comparison_id, number),
    UNIQUE (comparison_id, idempotency_key)
);
CREATE INDEX shortlists_unfinished ON shortlists (created_at) WHERE finished_at IS NULL;

-- Each candidate as it was approved: the plan that would try it alone.
CREATE TABLE shortlist_candidates (
    shortlist_id TEXT NOT NULL REFERENCES shortlists,
    place BIGINT NOT NULL,
    request TEXT NOT NULL,
    plan TEXT NOT NULL,
    PRIMARY KEY (shortlist_id, place)
);

-- It is no foreign key, since copying and emptying a database rely on each table referring only to older ones.
ALTER TABLE runs ADD COLUMN shortlist_id TEXT;
CREATE INDEX runs_by_shortlist ON runs (shortlist_id) WHERE shortlist_id IS NOT NULL;
