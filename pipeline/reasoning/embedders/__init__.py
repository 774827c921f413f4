"""Turning text into vectors, with a local model or through an endpoint."""
