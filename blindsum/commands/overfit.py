"""The `overfit` command."""
