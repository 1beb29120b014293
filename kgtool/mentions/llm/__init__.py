"""The method of Otto et al. (2024): few-shot prompts with retrieved examples, on any language model."""
