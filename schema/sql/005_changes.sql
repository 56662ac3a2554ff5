-- The last change of each key's winners, for the nodes below this one and for its own upstream.
CREATE TABLE changes (
    key_id INTEGER PRIMARY KEY REFERENCES winner_keys,
    serial INTEGER NOT NULL UNIQUE,
    unsent INTEGER NOT NULL DEFAULT 1       -- how many of its changes the upstream has not seen
);
CREATE INDEX unsent_changes ON changes (serial) WHERE unsent > 0;
INSERT INTO changes (key_id, serial) SELECT id, id FROM winner_keys;

-- Serials keep up with the clock, in microseconds, so that a database that is restored from a backup
-- does not give out the same ones again.
CREATE VIEW next_serial (serial) AS
    SELECT max(coalesce((SELECT max(serial) FROM changes), 0) + 1, strftime('%s') * 1000000);

CREATE TRIGGER note_change AFTER INSERT ON winners WHEN NEW.rank = 0 BEGIN
    INSERT INTO changes (key_id, serial) VALUES (NEW.key_id, (SELECT serial FROM next_serial))
        ON CONFLICT (key_id) DO UPDATE SET serial = excluded.serial, unsent = unsent + 1;
END;

-- One row: how far this node has read its upstream's changes.
CREATE TABLE bookmark (
    upstream TEXT NOT NULL,                 -- its node id; empty until it has answered
    outlook  TEXT NOT NULL,                 -- a hash of the devices and kernels that it was read for
    serial   INTEGER NOT NULL
);
INSERT INTO bookmark VALUES ('', '', 0);
