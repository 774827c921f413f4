"""Erasure: removing a session, a user, a memory or a whole store for good, as one commit."""
