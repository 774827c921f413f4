"""The validate stage: proposed memories are checked against their messages, and committed."""
