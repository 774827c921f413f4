"""Hermes, as a general plugin, which leaves its one memory provider's place to the user."""
