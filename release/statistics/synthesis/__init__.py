"""From noisy two-way marginals to rows. It is all post-processing, and costs no ε."""
