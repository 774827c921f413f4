"""What the HTTP server serves: the API and the dashboard."""
