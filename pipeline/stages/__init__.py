"""The stages of the pipeline. Each reads a store and ends in at most one commit."""
