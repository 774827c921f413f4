"""The ledger: a SQLite database of every job on this node and its state. It holds ids, never text."""
