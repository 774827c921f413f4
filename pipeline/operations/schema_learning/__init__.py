"""Learning a schema from a store's own messages: propose one, try it in a temporary home, and compare."""
