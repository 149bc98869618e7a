-- An audit's verdict is one that a person gave blind, on a case that was drawn for them.
ALTER TABLE reviews ADD COLUMN audit BOOLEAN NOT NULL DEFAULT FALSE;
