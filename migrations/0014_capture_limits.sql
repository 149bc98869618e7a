-- How much of its live traffic an environment captures, how much is stored, and what had to be dropped.
CREATE TABLE capture_limits (
    environment_id TEXT PRIMARY KEY,
    sample_percent BIGINT NOT NULL,
    max_megabytes BIGINT NOT NULL,
    -- The requests and answers in `traffic_captures`, kept in step by the transactions that add and delete them.
    stored_bytes BIGINT NOT NULL DEFAULT 0,
    dropped_database_behind BIGINT NOT NULL DEFAULT 0,
    dropped_size_cap BIGINT NOT NULL DEFAULT 0,
    dropped_too_large BIGINT NOT NULL DEFAULT 0
);

INSERT INTO capture_limits (environment_id, sample_percent, max_megabytes, stored_bytes)
SELECT e.id, 100, 1024,
    (SELECT COALESCE(SUM(length(c.request) + length(c.answer)), 0) FROM traffic_captures c WHERE c.environment_id = e.id)
FROM environments e;
