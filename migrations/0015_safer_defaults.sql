-- The first deploy protects the environment. Environments that exist already stay as they are.
ALTER TABLE environments ADD COLUMN protects_once_released BOOLEAN NOT NULL DEFAULT FALSE;

-- A restore revoked the key because it may have been revoked after the backup, and an owner can undo that.
ALTER TABLE api_keys ADD COLUMN suspended BOOLEAN NOT NULL DEFAULT FALSE;

-- An answer from before the connection's address or key last changed says nothing about it now.
ALTER TABLE connections ADD COLUMN answers_count_from BIGINT NOT NULL DEFAULT 0;
-- The connection had a key and has none now, unlike one whose server never needed one.
ALTER TABLE connections ADD COLUMN key_removed BOOLEAN NOT NULL DEFAULT FALSE;
