"""A store in a cluster: its rows in PostgreSQL are the truth, and its folder on each node is a cache of them.

rows.py       the SQL
folder.py     the cache's files, and how far they have come
cache.py      keeps the folder in step with the rows, and makes changes to both
node_cache.py all of a node's caches: dropping void ones, and eviction
rewrites.py   how nodes learn of an erasure, and confirm it
snapshots.py  copies of the index and the vectors, for empty nodes
sweeps.py     which node does a store's periodic work
"""
