"""The `afterturn` command: a thin face on the client."""
