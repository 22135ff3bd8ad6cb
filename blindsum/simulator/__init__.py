"""Plays every role of a study on one machine. It sees everything, which no real party does."""
