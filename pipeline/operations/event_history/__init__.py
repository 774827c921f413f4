"""From a complaint to its cause: finding events, and showing what came of their messages.

The ledger holds no text and no names, so these are read from the stores and the outbox each time. That is also
why an erasure needs to do nothing here. A `stores` argument is those that the caller may see, or None for all.
"""
