"""Labels single pictures with a trained segmenter."""
