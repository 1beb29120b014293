"""Articles and annotated corpora in, software mentions out."""
