"""Agreement from signatures, and evidence of cheating."""
