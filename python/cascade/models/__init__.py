"""The models: networks, cascades, populations and n-gram tables."""
