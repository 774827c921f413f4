"""The client for commands that speak of all stores."""

from afterturn.pipeline.client.client import Client


def client_of_whole_home(timeout: float | None = None) -> Client:
    """Refuses a home that awaits `afterturn migrate`, whose stores would otherwise seem to be gone."""
    client = Client(timeout=timeout)
    if client.settings.database_url and not client.remote:
        from afterturn.pipeline.operations.unmigrated import require_migrated

        require_migrated(client.settings)
    return client
