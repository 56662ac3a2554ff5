-- The version of the checks that it passed: see tuner/catalog/checks.h.
ALTER TABLE winners ADD COLUMN checks INTEGER NOT NULL DEFAULT 1;
ALTER TABLE winner_history ADD COLUMN checks INTEGER NOT NULL DEFAULT 1;

-- A precedence has a third digit, which says whether the result was quiet.
UPDATE winners SET left_from = substr(left_from, 1, 2) || (1 - noisy) || substr(left_from, 3)
    WHERE left_from != '';

-- The candidates that were wrong, crashed or could not launch on a problem. The first five columns
-- are as in winner_keys.
CREATE TABLE rejections (
    device    TEXT NOT NULL,
    op        TEXT NOT NULL,
    dtype     TEXT NOT NULL,
    options   TEXT NOT NULL,
    shape     TEXT NOT NULL,
    kernel    TEXT NOT NULL,
    source    TEXT NOT NULL,                -- its hash; the row counts only while that is current
    candidate INTEGER NOT NULL,             -- a hash of the kernel's name and the config
    built_with TEXT NOT NULL,               -- a hash of the compiler, libraries, driver and checks
    status    TEXT NOT NULL,
    message   TEXT NOT NULL,
    UNIQUE (device, op, dtype, options, shape, kernel, source, candidate)
);
CREATE INDEX rejections_by_candidate ON rejections (candidate);
