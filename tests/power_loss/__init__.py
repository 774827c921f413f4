"""Simulated power loss: `python -m tests.power_loss --help`."""
