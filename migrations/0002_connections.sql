CREATE TABLE connections (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    name TEXT NOT NULL,
    dialect TEXT NOT NULL,
    base_url TEXT NOT NULL,
    sealed_secret BYTEA,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, name)
);

CREATE TABLE connection_grants (
    environment_id TEXT NOT NULL REFERENCES environments,
    connection_id TEXT NOT NULL REFERENCES connections,
    purpose TEXT NOT NULL,
    PRIMARY KEY (environment_id, connection_id, purpose)
);

CREATE TABLE model_bounds (
    connection_id TEXT NOT NULL REFERENCES connections,
    model TEXT NOT NULL,
    family TEXT,
    price TEXT NOT NULL,
    max_output_tokens BIGINT NOT NULL,
    context_tokens BIGINT,
    confirmed_by TEXT NOT NULL,
    confirmed_at BIGINT NOT NULL,
    PRIMARY KEY (connection_id, model)
);

-- When each model last answered a comparison cell or a connection test.
CREATE TABLE model_answers (
    connection_id TEXT NOT NULL REFERENCES connections,
    model TEXT NOT NULL,
    answered_at BIGINT NOT NULL,
    PRIMARY KEY (connection_id, model)
);

-- Recent connection tests, so that a double click buys one call whichever nodes it reaches.
CREATE TABLE connection_tests (
    -- Of who asked for what.
    asked BYTEA PRIMARY KEY,
    connection_id TEXT NOT NULL REFERENCES connections,
    stands_until BIGINT NOT NULL,
    result TEXT
);

-- Shows that a node's secret.key is the one that this database's secrets were sealed with.
CREATE TABLE key_check (
    id BIGINT PRIMARY KEY,
    fingerprint BYTEA NOT NULL
);
