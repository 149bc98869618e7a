CREATE TABLE datasets (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    name TEXT NOT NULL,
    current_version BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX datasets_by_time ON datasets (environment_id, created_at, id);

CREATE TABLE dataset_versions (
    dataset_id TEXT NOT NULL REFERENCES datasets,
    version BIGINT NOT NULL,
    digest BYTEA NOT NULL,
    example_count BIGINT NOT NULL,
    authored_count BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- One document, since a version never changes and is always read whole.
    examples TEXT NOT NULL,
    PRIMARY KEY (dataset_id, version)
);

CREATE TABLE definitions (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    comparison_id TEXT NOT NULL REFERENCES comparisons,
    current_version BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX definitions_by_time ON definitions (environment_id, created_at, id);

CREATE TABLE definition_versions (
    definition_id TEXT NOT NULL REFERENCES definitions,
    version BIGINT NOT NULL,
    sample_version BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    selection TEXT NOT NULL,
    PRIMARY KEY (definition_id, version)
);

-- What each idempotency key was sent with, and the version that it was answered with.
CREATE TABLE definition_keys (
    environment_id TEXT NOT NULL REFERENCES environments,
    idempotency_key TEXT NOT NULL,
    request_digest BYTEA NOT NULL,
    definition_id TEXT NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (environment_id, idempotency_key),
    FOREIGN KEY (definition_id, version) REFERENCES definition_versions
);
