"""The long-running processes: stage workers, the reconciler, the sweeper and the recaller."""
