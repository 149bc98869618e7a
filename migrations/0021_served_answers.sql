-- What is known of the answer that a case was really given, and the content that holds it.
ALTER TABLE test_case_versions ADD COLUMN served TEXT;
ALTER TABLE test_case_versions ADD COLUMN served_digest BYTEA;
ALTER TABLE test_cases ADD COLUMN served_model TEXT;
CREATE INDEX test_cases_by_served_model ON test_cases (gateway_id, archived, current_route, served_model)
    WHERE served_model IS NOT NULL;

ALTER TABLE traffic_captures ADD COLUMN served TEXT;

-- Of a log that is too large to keep, only a draw waits.
ALTER TABLE pending_uploads ADD COLUMN is_drawn BOOLEAN NOT NULL DEFAULT FALSE;
