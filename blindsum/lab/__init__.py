"""Attacks on privacy, each run on what the attacker really saw."""
