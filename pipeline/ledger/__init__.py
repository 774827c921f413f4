"""The ledger: every job of this node, from its acceptance to a visible end. It holds ids, never text."""
