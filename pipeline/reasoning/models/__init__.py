"""Talking to a language model. `model` is slow to import, so import it only where a model is set."""
