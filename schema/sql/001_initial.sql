-- Times of day are UTC, in ISO 8601. Columns marked JSON have the form that the API gives them.

CREATE TABLE jobs (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    state       TEXT NOT NULL DEFAULT 'queued'
                CHECK (state IN ('queued', 'running', 'done', 'cancelled', 'failed')),
    request     TEXT NOT NULL,              -- the body as it was sent; a restart reads it again
    seed        INTEGER NOT NULL,
    problems    INTEGER NOT NULL,
    trials      INTEGER NOT NULL DEFAULT 0,
    error       TEXT,
    created_at  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    started_at  TEXT,
    finished_at TEXT
);
CREATE INDEX jobs_by_state ON jobs (state, id);

CREATE TABLE results (
    job_id   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position INTEGER NOT NULL,              -- among the job's problems
    complete INTEGER NOT NULL,              -- 0 if the job was cancelled during it
    result   TEXT NOT NULL,                 -- JSON
    PRIMARY KEY (job_id, position)
);

CREATE TABLE trials (
    id       INTEGER PRIMARY KEY,
    job_id   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    problem  TEXT NOT NULL,                 -- JSON
    device   TEXT NOT NULL,
    kernel   TEXT NOT NULL,
    config   TEXT NOT NULL,                 -- JSON
    status   TEXT NOT NULL,
    time_us  REAL,
    message  TEXT NOT NULL,
    spent_s  REAL NOT NULL,                 -- of the problem's budget, when the trial ended
    readings TEXT,                          -- JSON: registers, clocks and so on; NULL on a CPU
    UNIQUE (job_id, position, kernel, config)
);
CREATE INDEX trials_by_job ON trials (job_id);

CREATE TRIGGER count_trial AFTER INSERT ON trials BEGIN
    UPDATE jobs SET trials = trials + 1 WHERE id = NEW.job_id;
END;

-- What a winner is the answer to. The shape is last, so that its neighbours are found by the index.
CREATE TABLE winner_keys (
    id          INTEGER PRIMARY KEY,
    device      TEXT NOT NULL,              -- the model and its size, which like nodes share
    op          TEXT NOT NULL,
    dtype       TEXT NOT NULL,
    options     TEXT NOT NULL,              -- JSON, sorted by name; those not at their default
    cold        INTEGER NOT NULL,
    max_threads INTEGER NOT NULL,
    transfers   INTEGER NOT NULL,
    shape       TEXT NOT NULL,              -- JSON, sorted by name
    UNIQUE (device, op, dtype, options, cold, max_threads, transfers, shape)
);

-- Each kernel's best for a key. Rank 0 is the winner of all; the order comes from play-offs, so it
-- need not be that of time_us.
CREATE TABLE winners (
    key_id      INTEGER NOT NULL REFERENCES winner_keys,
    rank        INTEGER NOT NULL,
    kernel      TEXT NOT NULL,
    library     INTEGER NOT NULL,
    config      TEXT NOT NULL,              -- JSON
    time_us     REAL NOT NULL,
    low_us      REAL NOT NULL,              -- the 95% interval of time_us
    high_us     REAL NOT NULL,
    samples     INTEGER NOT NULL,
    noisy       INTEGER NOT NULL,
    speedup     REAL,                       -- over the kernel's default config
    ties        TEXT NOT NULL,              -- JSON
    source_hash TEXT NOT NULL,              -- these four say what it was measured with
    compiler    TEXT NOT NULL,
    libraries   TEXT NOT NULL,
    driver      TEXT NOT NULL,
    job_id      INTEGER,
    measured_at TEXT NOT NULL,
    PRIMARY KEY (key_id, kernel)
);

-- A row for each time that the winner of all changed, with the same columns.
CREATE TABLE winner_history (
    id          INTEGER PRIMARY KEY,
    key_id      INTEGER NOT NULL REFERENCES winner_keys,
    reason      TEXT NOT NULL,              -- why it took the place of the one before
    kernel      TEXT NOT NULL,
    library     INTEGER NOT NULL,
    config      TEXT NOT NULL,
    time_us     REAL NOT NULL,
    low_us      REAL NOT NULL,
    high_us     REAL NOT NULL,
    samples     INTEGER NOT NULL,
    noisy       INTEGER NOT NULL,
    speedup     REAL,
    ties        TEXT NOT NULL,
    source_hash TEXT NOT NULL,
    compiler    TEXT NOT NULL,
    libraries   TEXT NOT NULL,
    driver      TEXT NOT NULL,
    job_id      INTEGER,
    measured_at TEXT NOT NULL
);
CREATE INDEX winner_history_by_key ON winner_history (key_id);
