-- On how many devices it is the job's turn. If honed finds this set as it starts, it died then.
ALTER TABLE jobs ADD COLUMN turns_held INTEGER NOT NULL DEFAULT 0;

-- How many times honed has died during a turn of the job.
ALTER TABLE jobs ADD COLUMN strikes INTEGER NOT NULL DEFAULT 0;
