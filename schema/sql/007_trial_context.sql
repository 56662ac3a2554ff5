-- What a trial was measured on, under and with. Older trials have NULL in all three.
ALTER TABLE trials ADD COLUMN identity TEXT;    -- the device's, as in winner_keys.device
ALTER TABLE trials ADD COLUMN conditions TEXT;  -- JSON: the cache, and max_threads or transfers
ALTER TABLE trials ADD COLUMN source TEXT;      -- the hash of the kernel and its op, as in winners
