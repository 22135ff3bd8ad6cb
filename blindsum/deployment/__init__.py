"""A study run for real: each role on its own machine, with its own key."""
