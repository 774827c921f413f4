"""The deliver stage: posting the change feed to webhooks."""
