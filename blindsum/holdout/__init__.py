"""The reusable holdout, and the analyst who overfits a plain one."""
