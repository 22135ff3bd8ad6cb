"""Results for a reader: at a terminal, in a file, or as a page."""
