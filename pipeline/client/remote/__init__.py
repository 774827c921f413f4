"""Working with a server on another machine."""
