"""The operations of `StoreClient`, by topic."""
