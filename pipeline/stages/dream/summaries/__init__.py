"""With a model, a dream keeps a summary of each session and a profile of each user."""
