"""Starting a pipeline's processes, keeping them alive, and checking that they can work."""
