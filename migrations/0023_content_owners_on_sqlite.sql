INSERT INTO content_claims
SELECT DISTINCT unhex(substr(member.atom, 8)), gateway_id
FROM content_documents, json_tree(document) member WHERE member.atom GLOB 'sha256:*';
