"""Training each part of a model of mentions. Nothing here is imported to extract."""
