"""Graphs as users name them: loading, the curated graph, queries and housekeeping."""
