"""The extract stage: a reasoner proposes memories from new messages."""
