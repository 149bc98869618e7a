-- Capture that is already on stays as it is. Turning it on anew turns masking on too.
ALTER TABLE capture_limits ADD COLUMN mask BOOLEAN NOT NULL DEFAULT FALSE;
-- The team's own regular expressions, one a line. Imports and live quality use them as well.
ALTER TABLE capture_limits ADD COLUMN mask_patterns TEXT NOT NULL DEFAULT '';
