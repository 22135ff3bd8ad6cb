"""Reports: one HTML page each, which holds all that it shows and asks the network for nothing."""
