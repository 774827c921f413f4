"""Copying a home into a cluster's database.

migrate.py  the steps, in an order that survives a kill
stores.py   the stores, and which of two copies wins
work.py     pending events and the ledger
access.py   tokens and webhooks
"""
