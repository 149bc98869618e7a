-- Content gets an owner: each gateway keeps its own copy, so that erasing it takes nothing from another.
-- This gathers who names what. The next two migrations add what is named inside JSON, and the third moves the content.
CREATE TABLE content_claims (
    digest BYTEA,
    gateway_id TEXT NOT NULL
);
INSERT INTO content_claims
SELECT named.digest, c.gateway_id FROM (
    SELECT case_id, source_digest AS digest FROM test_case_versions
    UNION SELECT case_id, notes_digest FROM test_case_versions
) named JOIN test_cases c ON c.id = named.case_id;
INSERT INTO content_claims
SELECT named.digest, e.gateway_id FROM (
    SELECT environment_id, digest FROM content_objects
    UNION SELECT environment_id, reason_digest FROM releases
    UNION SELECT environment_id, reason_digest FROM deployments
    UNION SELECT environment_id, controls_digest FROM scorers
    UNION SELECT a.environment_id, c.settlement_note_digest FROM calls c JOIN allocations a ON a.id = c.allocation_id
    UNION SELECT r.environment_id, v.note_digest FROM reviews v JOIN runs r ON r.id = v.run_id
    UNION SELECT r.environment_id, d.rationale_digest FROM decisions d JOIN runs r ON r.id = d.run_id
) named JOIN environments e ON e.id = named.environment_id;

CREATE VIEW content_documents AS
SELECT e.gateway_id, c.record AS document
FROM cells c JOIN allocations a ON a.id = c.allocation_id JOIN environments e ON e.id = a.environment_id
UNION ALL
SELECT e.gateway_id, v.examples
FROM dataset_versions v JOIN datasets d ON d.id = v.dataset_id JOIN environments e ON e.id = d.environment_id;
