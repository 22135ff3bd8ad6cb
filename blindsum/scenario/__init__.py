"""Scenario files: finding them, reading them, and refusing bad ones."""
