"""Running on several nodes, with each store placed on one of them."""
