CREATE TABLE comparisons (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    current_sample_version BIGINT NOT NULL DEFAULT 0,
    revision BIGINT NOT NULL DEFAULT 1,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX comparisons_by_time ON comparisons (environment_id, created_at, id);

CREATE TABLE samples (
    comparison_id TEXT NOT NULL REFERENCES comparisons,
    version BIGINT NOT NULL,
    digest BYTEA NOT NULL,
    case_count BIGINT NOT NULL,
    critical_count BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- One document, since a sample never changes and is always read whole.
    cases TEXT NOT NULL,
    PRIMARY KEY (comparison_id, version),
    UNIQUE (comparison_id, digest)
);

CREATE TABLE scorers (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    name TEXT NOT NULL,
    rubric_digest BYTEA NOT NULL,
    scorer TEXT NOT NULL,
    controls_digest BYTEA,
    retired BOOLEAN NOT NULL,
    -- When it was first saved with its present controls. Earlier runs of controls say nothing of these.
    prepared_at BIGINT NOT NULL,
    UNIQUE (environment_id, rubric_digest)
);

-- Money set aside from a workspace's budget for one run, set of judge controls or trial.
CREATE TABLE allocations (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    environment_id TEXT NOT NULL REFERENCES environments,
    spending TEXT NOT NULL,
    subject TEXT NOT NULL,
    label TEXT NOT NULL,
    idempotency_key TEXT,
    amount BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    -- For work outside a run: when to assume that its node died.
    expires_at BIGINT,
    closed_at BIGINT,
    -- Totals of its calls, written when it closes and when one is settled.
    spent BIGINT NOT NULL DEFAULT 0,
    uncertain BIGINT NOT NULL DEFAULT 0,
    charged_calls BIGINT NOT NULL DEFAULT 0,
    UNIQUE (environment_id, idempotency_key)
);
CREATE INDEX allocations_by_window ON allocations (workspace_id, created_at);
CREATE INDEX allocations_by_subject ON allocations (environment_id, subject, created_at);
CREATE INDEX allocations_as_listed ON allocations (environment_id, (uncertain > 0) DESC, created_at DESC, id);
CREATE INDEX allocations_open ON allocations (expires_at) WHERE closed_at IS NULL;

-- A row is committed before its call is sent. That mark is why no call is paid twice.
CREATE TABLE calls (
    allocation_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    arm BIGINT NOT NULL,
    role TEXT NOT NULL,
    connection_id TEXT NOT NULL,
    model TEXT NOT NULL,
    state TEXT NOT NULL,
    maximum_nano_usd BIGINT NOT NULL,
    charged_nano_usd BIGINT,
    usage TEXT,
    sent_at BIGINT NOT NULL,
    settled_by TEXT,
    settlement_note_digest BYTEA,
    PRIMARY KEY (allocation_id, ordinal, arm, role)
);
CREATE INDEX calls_unpriced ON calls (allocation_id) WHERE state IN ('uncertain', 'settled');

CREATE TABLE cells (
    allocation_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    arm BIGINT NOT NULL,
    answered BOOLEAN NOT NULL,
    graded BOOLEAN NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (allocation_id, ordinal, arm)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    comparison_id TEXT NOT NULL REFERENCES comparisons,
    number BIGINT NOT NULL,
    allocation_id TEXT NOT NULL REFERENCES allocations,
    state TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    approved_epoch BIGINT NOT NULL,
    definition_id TEXT,
    definition_version BIGINT,
    sample_version BIGINT NOT NULL,
    rubric_digest BYTEA NOT NULL,
    candidate_digest BYTEA NOT NULL,
    credential TEXT NOT NULL,
    started_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    canceled_at BIGINT,
    finished_at BIGINT,
    -- Each claim takes the next token, and a write with an older one is refused.
    lease_token BIGINT NOT NULL DEFAULT 0,
    lease_expires_at BIGINT NOT NULL DEFAULT 0,
    summary TEXT,
    request TEXT NOT NULL,
    plan TEXT NOT NULL,
    UNIQUE (comparison_id, number),
    UNIQUE (comparison_id, idempotency_key)
);
CREATE INDEX runs_by_time ON runs (environment_id, created_at);
CREATE INDEX runs_by_candidate ON runs (environment_id, candidate_digest, created_at);
CREATE INDEX runs_by_definition ON runs (definition_id, created_at);
CREATE INDEX runs_unfinished ON runs (created_at) WHERE finished_at IS NULL;

CREATE TABLE reviews (
    run_id TEXT NOT NULL REFERENCES runs,
    ordinal BIGINT NOT NULL,
    arm BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    attested BOOLEAN NOT NULL,
    blind BOOLEAN NOT NULL,
    note_digest BYTEA,
    reviewed_by TEXT NOT NULL,
    reviewed_at BIGINT NOT NULL,
    PRIMARY KEY (run_id, ordinal, arm, revision)
);

CREATE TABLE decisions (
    id TEXT PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs,
    revision BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    machine_outcome TEXT NOT NULL,
    overrides TEXT NOT NULL,
    action TEXT NOT NULL,
    evidence_digest BYTEA NOT NULL,
    rationale_digest BYTEA,
    decided_by TEXT NOT NULL,
    decided_at BIGINT NOT NULL,
    UNIQUE (run_id, revision)
);
