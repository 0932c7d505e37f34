"""Training data and examples for the fact extractor."""
