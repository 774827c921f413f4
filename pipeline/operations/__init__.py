"""What people ask for: remembering, feedback, undo, erasure, rebuilding and status. Every face calls these."""
