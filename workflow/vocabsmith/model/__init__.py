"""A model that follows its tokenizer: weights, config ids, calibration and evaluation."""
