-- A secret that was replaced signs too for a while, so that its receiver can change over.
ALTER TABLE webhooks ADD COLUMN sealed_old_secret BYTEA;
ALTER TABLE webhooks ADD COLUMN old_secret_until BIGINT;
