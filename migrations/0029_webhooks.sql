CREATE TABLE webhooks (
    id TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    name TEXT NOT NULL,
    -- Only this much of the address is shown, since the rest often is a secret.
    host TEXT NOT NULL,
    format TEXT NOT NULL,
    -- The events that it is sent, with spaces between them.
    events TEXT NOT NULL,
    sealed_url BYTEA NOT NULL,
    sealed_secret BYTEA NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (environment_id, name)
);

-- The queue, and the log.
CREATE TABLE webhook_deliveries (
    id TEXT PRIMARY KEY,
    -- This is no foreign key, so that removing a webhook cannot fail the transaction of an event's cause.
    webhook_id TEXT NOT NULL,
    event TEXT NOT NULL,
    -- It names what a warning is about, so that each is given once.
    occasion TEXT,
    summary TEXT NOT NULL,
    page TEXT NOT NULL,
    details TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    due_at BIGINT,
    last_result TEXT,
    UNIQUE (webhook_id, occasion)
);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX webhook_deliveries_by_age ON webhook_deliveries (created_at);
