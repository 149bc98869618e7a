ALTER TABLE connections ADD COLUMN sealed_headers BYTEA;

-- A bound expires early when its provider has announced other prices.
ALTER TABLE model_bounds ADD COLUMN price_changes_at BIGINT;
