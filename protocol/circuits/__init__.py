"""Comparisons, sampling and range claims, on any engine that multiplies."""
