"""Recall: read-only, without the write lock, and without any worker."""
