"""Adversaries. They wrap a corrupt party's engine and channel; the honest code knows nothing of them."""
