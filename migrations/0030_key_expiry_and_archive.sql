-- NULL on a key that never expires.
ALTER TABLE api_keys ADD COLUMN expires_at BIGINT;

-- The management key through which a key or an invitation was made. Revoking that one ends them too.
ALTER TABLE api_keys ADD COLUMN made_with TEXT;
ALTER TABLE invitations ADD COLUMN made_with TEXT;

-- What is archived leaves lists and pickers, and is still found by its id.
ALTER TABLE comparisons ADD COLUMN archived BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE drafts ADD COLUMN archived BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE connections ADD COLUMN archived BOOLEAN NOT NULL DEFAULT FALSE;
