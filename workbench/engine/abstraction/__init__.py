"""Searches of an over-approximation, whose candidates are replayed and whose precision grows as it has to."""
