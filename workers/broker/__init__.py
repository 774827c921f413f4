"""The Celery app and its transports. A message holds one batch id, and losing it loses no work."""
