"""Vectors of a store's texts. They are derived, made in the background, and never hold up a commit."""
