"""The curated graph, and how changes are compiled into patches of it."""
