"""Individual fairness, computed in the clear."""
