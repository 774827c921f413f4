"""A store in a cluster: its rows in PostgreSQL are the truth, and its folder on each node is a cache of them.

rows.py       the SQL
folder.py     the cache's files, and how far they have come
cache.py      keeps the folder in step with the rows, and makes changes to both
"""
