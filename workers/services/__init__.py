"""The long-running processes: stage workers, the reconciler, the sweeper, the forwarder and the recaller."""
