-- Where only single sign-on is allowed, a person's management keys work while the provider vouches for that person.
ALTER TABLE users ADD COLUMN vouched_at BIGINT;
-- With this the provider is asked again while they are away. `asked_at` lets one node ask at a time.
ALTER TABLE users ADD COLUMN sealed_refresh_token BYTEA;
ALTER TABLE users ADD COLUMN asked_at BIGINT;
