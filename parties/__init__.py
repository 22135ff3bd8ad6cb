"""One party as a process: its study, its table, its keys and its connection."""
