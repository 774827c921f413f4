-- All of this is derived from the store's files. Raise VERSION in index.py with any change.
-- A small index has pages of 512 bytes, so WITHOUT ROWID suits only tables whose rows stay under about 100 bytes.

CREATE TABLE position (offset INTEGER NOT NULL, number INTEGER NOT NULL, hash TEXT NOT NULL);
CREATE TABLE commits (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    at TEXT NOT NULL,
    stage TEXT NOT NULL,
    changes INTEGER NOT NULL,
    dropped INTEGER NOT NULL,
    record TEXT NOT NULL  -- the hash that its record should have
);
CREATE INDEX erasures ON commits (stage) WHERE stage = 'erase';
CREATE TABLE touched (path TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (path, number)) WITHOUT ROWID;
CREATE INDEX touched_by_commit ON touched (number);
CREATE INDEX commits_by_id ON commits (id);
CREATE TABLE covered (job TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
-- What an erasure must read: see history_keys.py. A row has a path or the number of a commit, and else '' or 0.
CREATE TABLE history_keys (
    key INTEGER NOT NULL, path TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (key, path, number)
) WITHOUT ROWID;

-- The change feed: see feed/. The other columns are those of `FeedEntry`.
CREATE TABLE feed (
    number INTEGER NOT NULL,  -- its commit
    place INTEGER NOT NULL,  -- within that commit
    type TEXT NOT NULL,
    memory TEXT,
    skill TEXT,
    user TEXT,
    owner TEXT NOT NULL,
    owner_only INTEGER NOT NULL,
    PRIMARY KEY (number, place)
) WITHOUT ROWID;
CREATE INDEX feed_by_owner ON feed (owner, number, place);
-- The file that last had each memory's id, by the history alone.
CREATE TABLE feed_files (memory TEXT PRIMARY KEY, path TEXT NOT NULL) WITHOUT ROWID;

-- Each file as the journal last left it. One that differs on disk was edited by a person.
CREATE TABLE committed (path TEXT PRIMARY KEY, hash TEXT NOT NULL, number INTEGER NOT NULL);
-- Each memory file as it was last read, and why it could not be understood.
CREATE TABLE files (path TEXT PRIMARY KEY, hash TEXT NOT NULL, stamp TEXT, fault TEXT);
CREATE INDEX broken_files ON files (path) WHERE fault IS NOT NULL;
CREATE TABLE folders (path TEXT PRIMARY KEY, stamp TEXT) WITHOUT ROWID;  -- See folder_stamps.py.
-- The memory files that a person has added, changed or deleted, until a commit records that.
CREATE TABLE uncommitted (path TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE messages (
    number INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,  -- who may see it: see ownership.py
    session TEXT NOT NULL,  -- the session's key
    name TEXT NOT NULL,  -- the key of the session's name, which several users' sessions may have
    id TEXT NOT NULL,
    sent_id TEXT,  -- the sender's id, if another message already had it
    place INTEGER NOT NULL,
    role TEXT NOT NULL,
    event TEXT NOT NULL,
    fingerprint TEXT NOT NULL,  -- empty for an aside, which alignment passes over
    planted INTEGER NOT NULL,  -- 1 if foreign text in it gives the agent orders: it is never recalled
    at REAL NOT NULL,
    stored REAL NOT NULL,  -- when its commit was made
    user TEXT,
    speaker TEXT NOT NULL,  -- the stems of the name
    size INTEGER NOT NULL,  -- how many of its words can be searched
    asks INTEGER NOT NULL,  -- 1 if it holds a question
    dated INTEGER NOT NULL,  -- 1 if it seems to say when
    change INTEGER NOT NULL,  -- for a user's message, how likely it is to report a change: see changes.py
    ref TEXT NOT NULL,  -- the id that the prompt block shows
    expires_at REAL,  -- when it expires, or the first memory that cites it does
    body TEXT NOT NULL,
    UNIQUE (session, id)
);
CREATE INDEX messages_by_ref ON messages (ref);
CREATE INDEX reported_changes ON messages (owner, change, at) WHERE +change > 1;
CREATE INDEX messages_in_order ON messages (session, place, role, fingerprint);
CREATE INDEX messages_by_event ON messages (event);
CREATE INDEX messages_by_time ON messages (at);
CREATE INDEX messages_by_owner ON messages (owner, at) WHERE +owner != '';  -- See `BY_OWNER` in catalog.py.
CREATE INDEX messages_by_name ON messages (name, user);
CREATE INDEX messages_by_user ON messages (user) WHERE user IS NOT NULL;
CREATE INDEX messages_by_speaker ON messages (json_extract(body, '$.name'))
    WHERE user IS NULL AND json_extract(body, '$.name') IS NOT NULL;
CREATE INDEX messages_by_sent_id ON messages (session, sent_id, place) WHERE sent_id IS NOT NULL;
CREATE INDEX expiring_messages ON messages (expires_at) WHERE expires_at IS NOT NULL;
-- What a filter can ask for: see filters.py.
CREATE TABLE message_labels (label TEXT NOT NULL, message INTEGER NOT NULL, PRIMARY KEY (label, message)) WITHOUT ROWID;
CREATE TABLE speakers (word TEXT NOT NULL, owner TEXT NOT NULL, PRIMARY KEY (word, owner)) WITHOUT ROWID;
-- Words behind a memory that a person rewrote or deleted.
CREATE TABLE withdrawn (
    session TEXT NOT NULL, message TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (session, message, body)
) WITHOUT ROWID;
-- What is left of erased messages: salted hashes.
CREATE TABLE burials (salt TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE tombstones (
    session TEXT NOT NULL,
    event TEXT NOT NULL,
    message TEXT NOT NULL,
    place INTEGER NOT NULL,
    role TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    named INTEGER NOT NULL,
    user TEXT NOT NULL,
    sent_id TEXT NOT NULL,
    sketch TEXT NOT NULL,
    said_at REAL,  -- set if retention dropped the message
    speaker TEXT
);
CREATE INDEX tombstones_by_speaker ON tombstones (speaker) WHERE speaker IS NOT NULL;
-- For each pass of retention, the last commit whose changes are no longer kept.
CREATE TABLE dropped_history (through INTEGER PRIMARY KEY);
CREATE INDEX tombstones_by_message ON tombstones (session, message);
CREATE TABLE outcomes (
    rowid INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    session TEXT NOT NULL,
    name TEXT NOT NULL,
    user TEXT,
    event TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX outcomes_by_name ON outcomes (name, user);
CREATE INDEX outcomes_by_user ON outcomes (user) WHERE user IS NOT NULL;
CREATE INDEX outcomes_by_session ON outcomes (session);

CREATE TABLE memories (
    number INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    user TEXT,
    id TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    status TEXT NOT NULL,
    key TEXT NOT NULL,
    subject TEXT NOT NULL,
    value TEXT NOT NULL,
    wording TEXT NOT NULL,
    valid_from REAL NOT NULL,
    valid_to REAL,
    expires TEXT,  -- its last day
    expires_at REAL,  -- when it is no longer served
    importance INTEGER NOT NULL,  -- see importance.py
    text TEXT NOT NULL,
    body TEXT NOT NULL
);
-- An index that starts with `owner` is partial. Most queries name owners, and SQLite would otherwise choose it
-- even in a store where one owner has every row.
CREATE INDEX memories_by_owner ON memories (owner, valid_from) WHERE +owner != '';
CREATE INDEX memories_by_key ON memories (key, owner, valid_to);
CREATE INDEX subjects_by_owner ON memories (subject, owner);
CREATE INDEX memories_by_subject ON memories (subject, value, owner, status);
CREATE INDEX memories_by_wording ON memories (wording, owner, status);
CREATE INDEX memories_by_time ON memories (valid_from);
CREATE INDEX memories_by_user ON memories (user) WHERE user IS NOT NULL;
CREATE INDEX superseded_shared ON memories (valid_from) WHERE status = 'superseded' AND +owner = 'shared';
CREATE INDEX active_memories ON memories (kind = 'instruction', valid_from) WHERE status = 'active';
CREATE INDEX reinforced_memories ON memories (owner) WHERE json_extract(body, '$.reinforced') > 0;
CREATE INDEX standing_memories ON memories (importance, valid_from) WHERE status = 'active' AND +importance > 0;
CREATE INDEX standing_by_owner ON memories (owner, importance, valid_from) WHERE status = 'active' AND +importance > 0;
CREATE INDEX expiring_memories ON memories (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE memory_labels (label TEXT NOT NULL, memory INTEGER NOT NULL, PRIMARY KEY (label, memory)) WITHOUT ROWID;
CREATE INDEX labels_by_memory ON memory_labels (memory);
CREATE TABLE evidence (
    session TEXT NOT NULL, message TEXT NOT NULL, memory INTEGER NOT NULL, PRIMARY KEY (session, message, memory)
) WITHOUT ROWID;
CREATE INDEX evidence_by_memory ON evidence (memory);
-- When what a memory tells of happened, if it says: see occurrence.py. Days are in ISO 8601.
CREATE TABLE occurrences (
    memory INTEGER PRIMARY KEY, owner TEXT NOT NULL, first_day TEXT NOT NULL, last_day TEXT NOT NULL
);
CREATE INDEX occurrences_by_owner ON occurrences (owner, last_day, first_day);
CREATE INDEX occurrences_by_day ON occurrences (last_day, first_day);
-- Each memory that was forgotten or corrected, under each word of its value. See recall/withholding.py.
CREATE TABLE retired_words (
    word TEXT NOT NULL,
    owner TEXT NOT NULL,
    memory INTEGER NOT NULL,
    words INTEGER NOT NULL  -- how many words it is filed under
);
CREATE INDEX retired_by_word ON retired_words (word, owner, memory);
CREATE INDEX retired_by_memory ON retired_words (memory);
CREATE TABLE mentions (
    entity TEXT NOT NULL, memory INTEGER NOT NULL, owner TEXT NOT NULL, PRIMARY KEY (entity, memory)
) WITHOUT ROWID;
CREATE INDEX mentions_by_owner ON mentions (entity, owner, memory);
CREATE INDEX mentions_by_memory ON mentions (memory);
CREATE TABLE aliases (alias TEXT NOT NULL, entity TEXT NOT NULL, memory INTEGER NOT NULL, owner TEXT NOT NULL);
CREATE INDEX aliases_by_alias ON aliases (alias, owner);
CREATE INDEX aliases_by_entity ON aliases (entity, owner);
CREATE INDEX aliases_by_memory ON aliases (memory);

-- How many rows each owner has. One who has none is not listed.
CREATE TABLE owners (
    owner TEXT PRIMARY KEY, message_count INTEGER NOT NULL, memory_count INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
    INSERT INTO owners VALUES (new.owner, 1, 0) ON CONFLICT DO UPDATE SET message_count = message_count + 1;
END;
CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO owners VALUES (new.owner, 0, 1) ON CONFLICT DO UPDATE SET memory_count = memory_count + 1;
END;
CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN
    UPDATE owners SET message_count = message_count - 1 WHERE owner = old.owner;
    DELETE FROM owners WHERE owner = old.owner AND message_count + memory_count = 0;
END;
CREATE TRIGGER memory_removed AFTER DELETE ON memories BEGIN
    UPDATE owners SET memory_count = memory_count - 1 WHERE owner = old.owner;
    DELETE FROM owners WHERE owner = old.owner AND message_count + memory_count = 0;
END;

-- `whose` holds the owner's word: see owner_words.py.
-- Words arrive folded, stemmed and, for Chinese, paired, so the tokenizer only splits at spaces.
CREATE VIRTUAL TABLE message_words USING fts5 (words, whose, tokenize = 'ascii');
-- Users' messages are in `message_words`. Replies are far longer, so they are counted and ranked apart.
CREATE VIRTUAL TABLE reply_words USING fts5 (words, whose, tokenize = 'ascii');
CREATE VIRTUAL TABLE memory_words USING fts5 (words, whose, tokenize = 'ascii');
