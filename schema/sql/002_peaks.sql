-- The best times of the problems that show what a device can do at most.
CREATE TABLE peaks (
    device  TEXT NOT NULL,                  -- as in winner_keys
    problem TEXT NOT NULL,
    dtype   TEXT NOT NULL,
    flops   REAL NOT NULL,                  -- these three are of one call
    bytes   REAL NOT NULL,
    time_us REAL NOT NULL,
    PRIMARY KEY (device, problem)
);
