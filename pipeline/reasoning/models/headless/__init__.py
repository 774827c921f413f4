"""Agent hosts, run headless, as the model. Each host's module says how to start it and how to read its output."""
