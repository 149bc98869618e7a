CREATE TABLE drafts (
    environment_id TEXT NOT NULL REFERENCES environments,
    revision BIGINT NOT NULL,
    name TEXT NOT NULL,
    configuration TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (environment_id, revision)
);

CREATE TABLE releases (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    number BIGINT NOT NULL,
    draft_revision BIGINT NOT NULL,
    effective_digest BYTEA NOT NULL,
    -- The decision that it cites, if any.
    comparison_id TEXT,
    run_id TEXT,
    decision_id TEXT,
    reason_digest BYTEA,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (environment_id, number),
    FOREIGN KEY (environment_id, draft_revision) REFERENCES drafts
);
CREATE INDEX releases_by_decision ON releases (decision_id);

-- Every deploy and rollback. An environment's highest revision is its head.
CREATE TABLE deployments (
    environment_id TEXT NOT NULL REFERENCES environments,
    revision BIGINT NOT NULL,
    release_id TEXT NOT NULL REFERENCES releases,
    kind TEXT NOT NULL,
    serving_version BIGINT NOT NULL,
    reason_digest BYTEA,
    deployed_by TEXT NOT NULL,
    deployed_at BIGINT NOT NULL,
    PRIMARY KEY (environment_id, revision)
);
CREATE INDEX deployments_by_release ON deployments (release_id);

-- What each running gateway serves, so that the head can say when a deploy has reached them all.
CREATE TABLE nodes (
    id TEXT PRIMARY KEY,
    serving_version BIGINT NOT NULL,
    seen_at BIGINT NOT NULL
);
