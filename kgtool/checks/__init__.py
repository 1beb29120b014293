"""What is wrong with a graph, in words: SHACL shapes, reasoning and findings."""
