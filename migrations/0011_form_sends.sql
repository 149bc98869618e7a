-- Each send of a portal form that is under way or was carried out, so that sending it again does nothing.
CREATE TABLE form_sends (
    -- The digest covers a random token that only the sender's page holds.
    id_digest BYTEA PRIMARY KEY,
    -- While a form that overwrites is being saved, this names its address, and others sent there wait.
    turn BYTEA UNIQUE,
    started_at BIGINT NOT NULL,
    finished BOOLEAN NOT NULL,
    -- Only the same send can open this, and it is cleared within minutes.
    sealed_answer BYTEA
);
CREATE INDEX form_sends_by_age ON form_sends (started_at);
CREATE INDEX form_sends_with_answers ON form_sends (started_at) WHERE sealed_answer IS NOT NULL;
