-- The cluster's counters and histograms, by the keys of `home/metrics.py`.
CREATE TABLE metrics (
    name text COLLATE "C" PRIMARY KEY,
    amount bigint NOT NULL
);

-- What each store held when it was last counted, so that stores can be listed without fetching them.
--   generation, version  the store's state that was counted
--   valid_until          when a memory next expires, in seconds since the epoch
--   figures              a `StoreFigures` in JSON: numbers and settings, and no text
CREATE TABLE store_sizes (
    store text COLLATE "C" PRIMARY KEY REFERENCES stores ON DELETE CASCADE,
    generation text NOT NULL,
    version bigint NOT NULL,
    valid_until double precision NOT NULL,
    memories bigint NOT NULL,
    messages bigint NOT NULL,
    figures text NOT NULL
);

-- Every `status` looks for these.
CREATE INDEX held_dreams ON files (store) WHERE path = '.afterturn/staging/dream-held.json' AND data IS NOT NULL;
