"""Gives the SCXML that an import kept as written the meaning that the standard says it has."""
