"""A real role's keys, lobby, consent and signature."""
