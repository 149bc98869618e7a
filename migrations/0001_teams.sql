-- Scope, people and keys. Times are UTC milliseconds; amounts are nano-USD.

CREATE TABLE installation (
    -- Moves with anything that changes what a gateway serves, so that every node reloads.
    serving_version BIGINT NOT NULL
);
INSERT INTO installation VALUES (1);

CREATE TABLE organizations (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL
);

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    org_id TEXT NOT NULL REFERENCES organizations,
    name TEXT NOT NULL,
    authority_epoch BIGINT NOT NULL,
    sample_limit BIGINT NOT NULL,
    monthly_budget BIGINT NOT NULL,
    daily_budget BIGINT
);

CREATE TABLE applications (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    name TEXT NOT NULL
);

CREATE TABLE gateways (
    id TEXT PRIMARY KEY,
    application_id TEXT NOT NULL REFERENCES applications,
    name TEXT NOT NULL
);

CREATE TABLE environments (
    id TEXT PRIMARY KEY,
    gateway_id TEXT NOT NULL REFERENCES gateways,
    name TEXT NOT NULL,
    protected BOOLEAN NOT NULL DEFAULT FALSE,
    -- How long captured live content is kept. NULL means that none is captured.
    capture_days BIGINT,
    created_at BIGINT NOT NULL
);

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    org_id TEXT NOT NULL REFERENCES organizations,
    email TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    password_hash TEXT,
    created_at BIGINT NOT NULL
);

CREATE TABLE memberships (
    environment_id TEXT NOT NULL REFERENCES environments,
    user_id TEXT NOT NULL REFERENCES users,
    role TEXT NOT NULL,
    content_grant BOOLEAN NOT NULL,
    PRIMARY KEY (user_id, environment_id)
);

CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    secret_digest BYTEA NOT NULL UNIQUE,
    permissions TEXT NOT NULL,
    made_by TEXT NOT NULL REFERENCES users,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE audit_events (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    occurred_at BIGINT NOT NULL,
    actor_id TEXT NOT NULL,
    actor_name TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX audit_events_by_time ON audit_events (environment_id, occurred_at, id);
