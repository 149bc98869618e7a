-- An audit's verdict is one that a person gave blind, on a case that was drawn for them.
ALTER TABLE reviews ADD COLUMN audit BOOLEAN NOT NULL DEFAULT FALSE;

-- A judge's file of answers with known verdicts. Every scorer that has that judge shares it.
CREATE TABLE known_verdicts (
    environment_id TEXT NOT NULL REFERENCES environments,
    judge_digest BYTEA NOT NULL,
    answers_digest BYTEA NOT NULL,
    -- The wrong answers come first, so verdicts on them can be counted without reading any content.
    wrong_count BIGINT NOT NULL,
    answer_count BIGINT NOT NULL,
    PRIMARY KEY (environment_id, judge_digest)
);
