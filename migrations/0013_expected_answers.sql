-- Names the content that holds a case's expected answer: text, JSON or tool calls.
ALTER TABLE test_case_versions ADD COLUMN expected_digest BYTEA;
ALTER TABLE test_cases ADD COLUMN has_expected BOOLEAN NOT NULL DEFAULT FALSE;

DROP INDEX test_cases_in_order;
CREATE INDEX test_cases_in_order
    ON test_cases (gateway_id, archived, position, id, current_version, critical, has_notes, has_expected, current_label);
