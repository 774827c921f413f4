-- A shadow store has a row of its own, named `STORE@shadow`.
--   generation  random, and new whenever history is rewritten. A cache of another generation is void
--   version     counts the transactions that have changed the store. Rows below say in which one they were written
--   head        the number of the last commit, and `head_hash` the hash of its entry
CREATE TABLE stores (
    name text COLLATE "C" PRIMARY KEY,
    generation text NOT NULL,
    version bigint NOT NULL,
    head bigint NOT NULL,
    head_hash text NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);

-- A commit: its line of the journal, and its record. Retention leaves the line, without the record.
CREATE TABLE journal (
    store text COLLATE "C" NOT NULL REFERENCES stores ON DELETE CASCADE,
    number bigint NOT NULL,
    line bytea NOT NULL,
    record bytea,
    PRIMARY KEY (store, number)
);

-- All other lasting files of a store, by their paths in its folder. A source trace has a row for each piece that
-- was appended, at the offset `start`. A deleted file has no `data`, and its row goes at the next erasure.
CREATE TABLE files (
    store text COLLATE "C" NOT NULL REFERENCES stores ON DELETE CASCADE,
    path text COLLATE "C" NOT NULL,
    start bigint NOT NULL,
    version bigint NOT NULL,
    data bytea,
    PRIMARY KEY (store, path, start)
);
CREATE INDEX files_by_version ON files (store, version);

-- The candidates that an extract job hands to its validate job.
CREATE TABLE handovers (
    store text COLLATE "C" NOT NULL REFERENCES stores ON DELETE CASCADE,
    job text COLLATE "C" NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (store, job)
);

-- Copies of a store's derived databases, in parts, so that an empty node need not replay the history.
--   kind  the file, with the version of its format
--   head  the last commit that it has taken in
CREATE TABLE snapshots (
    store text COLLATE "C" NOT NULL REFERENCES stores ON DELETE CASCADE,
    kind text NOT NULL,
    head bigint NOT NULL,
    part integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (store, kind, head, part)
);
