"""Other servers' protocols, as thin adapters over the predict call."""
