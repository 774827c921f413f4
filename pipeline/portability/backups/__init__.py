"""Backing up a whole home while it is in use, and restoring it."""
