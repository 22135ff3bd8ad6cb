"""A saved result, in words and charts for the public."""
