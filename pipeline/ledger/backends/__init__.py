"""Where the ledger is kept: in a SQLite file on one machine, or in a cluster's PostgreSQL database.

Each query is written once, in the SQL that both databases share, with these of SQLite's spellings:

| Written | On PostgreSQL |
|---|---|
| `?`, `?1`, `:name` | Numbered parameters |
| `INDEXED BY name` | Left out |
| A unary `+`, which rules out a column's index | The same for `state`, `open` and `batch`. Otherwise left out |
| `column NOT NULL` | `IS NOT NULL` |
| `json_each(?)`, with a `ListParameter` | An array |
"""
