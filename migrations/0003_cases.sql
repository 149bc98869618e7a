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
    -- Lists run from the highest down: the newest file first, each in its own order.
    position BIGINT NOT NULL,
    current_version BIGINT NOT NULL,
    critical BOOLEAN NOT NULL,
    archived BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    -- The rest repeats the current version, so that a filter reads this table alone.
    current_route TEXT NOT NULL,
    current_label TEXT,
    has_notes BOOLEAN NOT NULL,
    search_text TEXT NOT NULL
);
-- The columns after `position` let counts and draws read this index and not the rows, which are wide.
CREATE INDEX test_cases_in_order
    ON test_cases (gateway_id, archived, position, id, current_version, critical, has_notes, current_label);
CREATE INDEX test_cases_by_route ON test_cases (gateway_id, current_route, archived, position);

CREATE TABLE test_case_versions (
    case_id TEXT NOT NULL REFERENCES test_cases,
    version BIGINT NOT NULL,
    route TEXT NOT NULL,
    source_digest BYTEA NOT NULL,
    preview TEXT NOT NULL,
    expected_label TEXT,
    notes_digest BYTEA,
    -- Equal for equal content under one salt: how a case that is added twice is recognised.
    fingerprint BYTEA NOT NULL,
    saved_at BIGINT NOT NULL,
    PRIMARY KEY (case_id, version)
);
CREATE INDEX test_case_versions_by_fingerprint ON test_case_versions (fingerprint);

CREATE TABLE test_case_tags (
    case_id TEXT NOT NULL REFERENCES test_cases,
    tag TEXT NOT NULL,
    gateway_id TEXT NOT NULL,
    PRIMARY KEY (case_id, tag)
);
CREATE INDEX test_case_tags_by_tag ON test_case_tags (gateway_id, tag, case_id);

-- A file between its upload and the moment its columns are confirmed. One a person, and short-lived.
CREATE TABLE pending_uploads (
    environment_id TEXT NOT NULL REFERENCES environments,
    holder TEXT NOT NULL,
    file_name TEXT NOT NULL,
    digest BYTEA NOT NULL,
    expires_at BIGINT NOT NULL,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (environment_id, holder)
);
