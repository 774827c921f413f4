-- What `afterturn migrate` has copied, by id or hash. Nothing listed here is copied again, so a repeat cannot bring
-- back a token that was revoked, an event that was erased or a job that has ended.
CREATE TABLE migrated (kind text COLLATE "C" NOT NULL, key text COLLATE "C" NOT NULL, PRIMARY KEY (kind, key));
