-- Prompts, answers, notes and rationales: exact bytes under their SHA-256.
CREATE TABLE contents (
    digest BYTEA PRIMARY KEY,
    bytes BYTEA NOT NULL
);

-- The name under which an environment may refer to content that it uploaded.
CREATE TABLE content_objects (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    digest BYTEA NOT NULL,
    UNIQUE (environment_id, digest)
);

CREATE TABLE test_cases (
    id TEXT PRIMARY KEY,
    gateway_id TEXT NOT NULL REFERENCES gateways,
    current_version BIGINT NOT NULL,
    critical BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE test_case_versions (
    case_id TEXT NOT NULL REFERENCES test_cases,
    version BIGINT NOT NULL,
    route TEXT NOT NULL,
    source_digest BYTEA NOT NULL,
    preview TEXT NOT NULL,
    expected_label TEXT,
    notes_digest BYTEA,
    PRIMARY KEY (case_id, version)
);

CREATE TABLE test_case_tags (
    case_id TEXT NOT NULL REFERENCES test_cases,
    tag TEXT NOT NULL,
    PRIMARY KEY (case_id, tag)
);
