"""The field, messages, randomness and signatures, and what a protocol knows of its run."""
