"""Reading, redacting and identifying events, and keeping them in the outbox until a store has them."""
