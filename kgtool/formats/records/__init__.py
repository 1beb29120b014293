"""Bibliographic records in and out."""
