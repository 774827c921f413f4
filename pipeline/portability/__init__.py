"""Moving a store whole to another home, and taking in a MemFlywheel folder."""
