"""What several features share about a base's model: its files, configs, ids, tensors and rows."""
