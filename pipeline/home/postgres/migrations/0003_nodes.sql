-- Accepted events, until their stores hold them. `data` is the delivery's file as an outbox would have it.
CREATE TABLE deliveries (
    name text COLLATE "C" PRIMARY KEY,
    store text COLLATE "C" NOT NULL,
    data bytea NOT NULL
);
CREATE INDEX deliveries_by_store ON deliveries (store, name);

-- Each node's last heartbeat. The times are the database's, so that the nodes' clocks need not agree.
--   seen_at        when any of its processes last sent one
--   reconciled_at  when its reconciler last did; NULL on a node that only serves
--   report         its processes and their troubles; see `pipeline/home/nodes.py`
CREATE TABLE nodes (
    id text COLLATE "C" PRIMARY KEY,
    host text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at timestamptz NOT NULL DEFAULT now(),
    reconciled_at timestamptz,
    report jsonb NOT NULL
);
