"""Users' own programs: secret arrays, and the operations on them that need messages."""
