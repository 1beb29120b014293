"""Subject indexing with a language model, after Tian et al. (2025): synthesis, fine-tuning and prediction."""
