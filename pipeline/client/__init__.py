"""The Python client, for the local home or a server."""
