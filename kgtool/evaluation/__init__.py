"""Scoring runs against gold graphs, with the queries in `sparql/evaluation/`."""
