"""The `fair` command."""
