"""What a release costs in privacy, and the ledger that adds it up."""
