"""Hermes, as a general plugin, so that its single memory provider slot stays free for the user."""
