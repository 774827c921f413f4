"""What Claude Code and Codex share: hooks that are commands, and transcripts in JSON Lines."""
