-- Tokens, webhooks and dashboard logins. On one machine each row is the file `<collection>/<name>` in the home.
CREATE TABLE documents (
    collection text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (collection, name)
);
