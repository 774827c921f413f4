-- A cluster has the same tables in `pipeline/home/postgres/migrations/`.

CREATE TABLE node (id TEXT NOT NULL);
INSERT INTO node VALUES (lower(hex(randomblob(6))));

CREATE TABLE events (key TEXT PRIMARY KEY, store TEXT NOT NULL, accepted REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX events_by_store ON events (store);

-- The columns are those of `Job`, and:
--   open   1 until the job has ended
--   alone  1 once it was in a batch that failed, so that it can take no other job down
--   batch  the id under which it was last released to the broker
--   node   the node that released it then, and whose workers run it
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    stage TEXT NOT NULL,
    store TEXT NOT NULL,
    event TEXT,
    backfill INTEGER NOT NULL,
    delivery TEXT,
    session TEXT,
    argument TEXT,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    size INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    created REAL NOT NULL,
    due REAL NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'waiting',
    open INTEGER NOT NULL DEFAULT 1,
    alone INTEGER NOT NULL DEFAULT 0,
    batch TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    reason TEXT,
    count INTEGER NOT NULL DEFAULT 0,
    calls INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    started REAL,
    finished REAL,
    traceparent TEXT,
    discarded_by TEXT,
    discarded_at REAL,
    node TEXT
);
CREATE INDEX waiting_jobs ON jobs (stage, store, backfill, turn) WHERE state = 'waiting';
CREATE INDEX released_jobs ON jobs (batch) WHERE batch IS NOT NULL;
CREATE INDEX open_jobs ON jobs (store, session, turn) WHERE open = 1;
CREATE INDEX dead_jobs ON jobs (store) WHERE state = 'dead';
CREATE INDEX discarded_jobs ON jobs (store) WHERE reason = 'discarded';
CREATE INDEX prunable_jobs ON jobs (finished) WHERE state IN ('done', 'skipped') AND store NOT LIKE '%@shadow';
CREATE INDEX jobs_by_session ON jobs (session) WHERE session IS NOT NULL;
CREATE INDEX shadow_jobs ON jobs (store) WHERE store LIKE '%@shadow';
CREATE INDEX jobs_by_event ON jobs (event);
CREATE INDEX jobs_by_delivery ON jobs (delivery) WHERE stage = 'intake';

-- A stage that waits for something outside its jobs, such as the model's provider.
CREATE TABLE holds (stage TEXT PRIMARY KEY, until REAL NOT NULL, failures INTEGER NOT NULL, reason TEXT NOT NULL);

-- What an operator has stopped. An empty name stands for every store, or every stage.
CREATE TABLE pauses (store TEXT NOT NULL, stage TEXT NOT NULL, PRIMARY KEY (store, stage)) WITHOUT ROWID;

-- Model calls by UTC day. A shadow's are booked to its store.
CREATE TABLE spend (
    day TEXT NOT NULL,
    store TEXT NOT NULL,
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    PRIMARY KEY (day, store)
) WITHOUT ROWID;
-- Calls in flight, each with a guess at its tokens. One whose process died lapses at `until`.
CREATE TABLE calls (
    number INTEGER PRIMARY KEY AUTOINCREMENT, store TEXT NOT NULL, tokens INTEGER NOT NULL, until REAL NOT NULL
);

-- How many finished jobs have been deleted, so that counts never go down.
CREATE TABLE pruned (
    store TEXT NOT NULL, stage TEXT NOT NULL, state TEXT NOT NULL, jobs INTEGER NOT NULL,
    PRIMARY KEY (store, stage, state)
) WITHOUT ROWID;

-- A row if this ledger replaced a damaged or lost one: the name under which that one is kept, the tables that
-- could not be read from it, and the number of turns queued again, which is null until the stores have been read.
CREATE TABLE rebuilds (at REAL NOT NULL, kept TEXT, lost TEXT NOT NULL, requeued INTEGER);
