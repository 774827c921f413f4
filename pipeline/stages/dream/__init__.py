"""Dreams: consolidating what changed in a store since the last one. They archive, and never delete."""
