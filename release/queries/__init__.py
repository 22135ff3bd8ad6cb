"""A study's queries as one vector of totals, and how each is measured."""
