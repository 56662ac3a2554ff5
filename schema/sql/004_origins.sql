-- One row: the name by which this database knows its own winners when they come back in an import.
CREATE TABLE node (id TEXT NOT NULL);
INSERT INTO node VALUES (lower(hex(randomblob(8))));

-- The node that measured it; empty for this one.
ALTER TABLE winners ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE winner_history ADD COLUMN origin TEXT NOT NULL DEFAULT '';

-- Empty if the row was ranked against the key's winner. Else it is left from a ranking that lost in
-- an import, and this is that ranking's precedence: see daemon/transfer/merge.h.
ALTER TABLE winners ADD COLUMN left_from TEXT NOT NULL DEFAULT '';
