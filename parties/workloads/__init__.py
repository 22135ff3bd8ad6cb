"""What the parties compute, and the one runner that plays each role in it."""
