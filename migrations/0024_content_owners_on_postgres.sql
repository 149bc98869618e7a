INSERT INTO content_claims
SELECT DISTINCT decode(found[1], 'hex'), gateway_id
FROM content_documents, regexp_matches(document, '"sha256:([0-9a-f]{64})"', 'g') found;
