"""OpenClaw, as a plugin with hooks, which leaves its memory slot to the user."""
