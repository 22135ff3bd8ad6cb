"""Secret sharing and the protocols built on it. No sockets, files, clocks or noise."""
