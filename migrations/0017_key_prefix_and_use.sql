-- These tell keys apart. An older key has no prefix, since only its digest was kept.
ALTER TABLE api_keys ADD COLUMN prefix TEXT;
ALTER TABLE api_keys ADD COLUMN last_used_at BIGINT;
