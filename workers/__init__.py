"""What runs as a process: Celery workers, the reconciler, the supervisor and the commands."""
