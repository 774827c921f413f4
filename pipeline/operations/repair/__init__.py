"""Repairing a store: reading its commits, undoing them, and rebuilding it from its sources."""
