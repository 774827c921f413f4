"""Learning a procedure from recorded runs, and reading and matching skills. Nothing here knows about stores."""
