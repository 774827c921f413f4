"""Pi: an extension that calls the hook, and a reader of its session files."""
