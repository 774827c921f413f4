-- The cluster's counters and histograms, by the keys of `home/metrics.py`.
CREATE TABLE metrics (
    name text COLLATE "C" PRIMARY KEY,
    amount bigint NOT NULL
);
