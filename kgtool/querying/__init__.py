"""Users' SPARQL, answered in processes that can be killed."""
