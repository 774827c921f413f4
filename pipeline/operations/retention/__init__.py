"""Dropping the sources and the history that a store no longer keeps."""
