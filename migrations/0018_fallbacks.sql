-- Calls that failed and were passed on to a fallback. The request itself is counted with the fallback's call.
ALTER TABLE traffic_totals ADD COLUMN fallbacks BIGINT NOT NULL DEFAULT 0;
