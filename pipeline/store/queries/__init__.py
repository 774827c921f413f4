"""Questions that other packages put to a store's index. All of the index's SQL is in the `store` package."""
