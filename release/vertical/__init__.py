"""Columns about the same people, held by different parties."""
