"""Why removing names is not enough: a linkage attack on a table, and on synthetic rows."""
