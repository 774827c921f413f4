"""A stand-in for a provider, for tests. It needs only the standard library."""
