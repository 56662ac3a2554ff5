-- How many times in a row honed has died with this job running and no new trial to show for it.
ALTER TABLE jobs ADD COLUMN strikes INTEGER NOT NULL DEFAULT 0;

-- `trials` when honed last took the job up after such a death.
ALTER TABLE jobs ADD COLUMN trials_at_strike INTEGER NOT NULL DEFAULT 0;
