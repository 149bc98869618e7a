-- An archived dataset or definition leaves its list. Its versions stay, since runs and definitions pin them.
ALTER TABLE datasets ADD COLUMN archived BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE definitions ADD COLUMN archived BOOLEAN NOT NULL DEFAULT FALSE;

-- A definition goes by its comparison's name until it is given one of its own.
ALTER TABLE definitions ADD COLUMN name TEXT;
