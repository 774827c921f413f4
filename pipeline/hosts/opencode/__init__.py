"""OpenCode: a plugin that calls the hook, and a reader of its database."""
