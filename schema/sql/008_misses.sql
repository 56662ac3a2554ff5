-- What /misses lists. It is counted in memory, and copied here now and then.
CREATE TABLE misses (
    request TEXT NOT NULL PRIMARY KEY,      -- JSON, for POST /bench
    count   INTEGER NOT NULL
);
