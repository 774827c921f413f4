"""The intake stage: an event's new messages are added to their session."""
