"""The HTTP API. Routes read a request, call an operation and shape the response."""
