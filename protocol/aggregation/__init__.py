"""Secure aggregation: contributors give one input each to a committee."""
