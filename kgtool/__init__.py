"""Turn language-model predictions into a curated knowledge graph."""
