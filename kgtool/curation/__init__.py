"""Reviewing proposals, and exporting and comparing vocabularies."""
