-- The key of a span has a text such as "1..64" for each dim that varies. Its first winner has the
-- selector, as JSON. For all other winners the column is NULL.
ALTER TABLE winners ADD COLUMN selector TEXT;

-- A search starts from the trials of like problems.
CREATE INDEX trials_by_problem ON trials (problem);
