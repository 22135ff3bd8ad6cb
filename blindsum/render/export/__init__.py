"""Results as CSV, data frames and pictures."""
