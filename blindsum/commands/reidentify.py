"""The `reidentify` command."""
