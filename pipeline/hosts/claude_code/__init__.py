"""Claude Code, by its documented hooks and its stored transcripts."""
