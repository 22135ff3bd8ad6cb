"""Statistics, their sensitivities, noise and intervals. No sockets or processes."""
