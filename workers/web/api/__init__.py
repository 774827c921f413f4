"""The HTTP API: thin faces on the client's operations."""
