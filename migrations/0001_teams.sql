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
    name TEXT NOT NULL,
    -- Salts the digests that cover content. Nobody is ever shown it.
    secret TEXT NOT NULL,
    -- Moves with every change to its test cases.
    cases_revision BIGINT NOT NULL DEFAULT 0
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
    -- Who this is at the single sign-on provider, from their first sign-in there.
    oidc_issuer TEXT,
    oidc_subject TEXT,
    created_at BIGINT NOT NULL
);

CREATE TABLE memberships (
    environment_id TEXT NOT NULL REFERENCES environments,
    user_id TEXT NOT NULL REFERENCES users,
    role TEXT NOT NULL,
    content_grant BOOLEAN NOT NULL,
    PRIMARY KEY (user_id, environment_id)
);
CREATE INDEX memberships_by_environment ON memberships (environment_id);

CREATE TABLE sessions (
    id_digest BYTEA PRIMARY KEY,
    user_id TEXT REFERENCES users,
    data TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

CREATE TABLE one_time_links (
    token_digest BYTEA PRIMARY KEY,
    purpose TEXT NOT NULL,
    -- NULL on a set-up link.
    user_id TEXT REFERENCES users,
    expires_at BIGINT NOT NULL
);

-- Failed sign-ins within a minute of the first, for an account or an address.
CREATE TABLE sign_in_attempts (
    source BYTEA PRIMARY KEY,
    first_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL
);

CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    email TEXT NOT NULL,
    role TEXT NOT NULL,
    content_grant BOOLEAN NOT NULL,
    token_digest BYTEA NOT NULL UNIQUE,
    invited_by TEXT NOT NULL REFERENCES users,
    expires_at BIGINT NOT NULL,
    UNIQUE (environment_id, email)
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
CREATE INDEX api_keys_by_environment ON api_keys (environment_id);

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
CREATE INDEX audit_events_by_action ON audit_events (environment_id, action, occurred_at, id);
