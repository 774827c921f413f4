"""The dream stage: consolidate the memories that changed since the last dream. It archives, and never deletes."""
