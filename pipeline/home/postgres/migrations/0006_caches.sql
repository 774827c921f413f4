-- Each store's last erasure or pass of retention, numbered across the cluster in the order of their commits.
CREATE TABLE rewrites (
    store text COLLATE "C" PRIMARY KEY,
    number bigint NOT NULL UNIQUE
);

-- The last rewrite whose text the node has cleared from its home. NULL until its cache keeper has started.
ALTER TABLE nodes ADD COLUMN cleared_rewrite bigint;

-- When a sweeper must next look at a store, so that no node has to fetch it to find out.
--   version  the store's version at the last look. Any later change makes the task due again
--   due_at   when it is due if nothing changes; NULL for never
CREATE TABLE sweeps (
    store text COLLATE "C" NOT NULL REFERENCES stores ON DELETE CASCADE,
    task text NOT NULL,
    version bigint NOT NULL,
    due_at timestamptz,
    PRIMARY KEY (store, task)
);
