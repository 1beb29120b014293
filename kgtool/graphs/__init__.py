"""Graphs as users name them: loading, the curated view, queries and housekeeping."""
