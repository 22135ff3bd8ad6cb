"""What comes out: results, forecasts, balances and their evidence."""
