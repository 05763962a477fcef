"""Writes a project as a Maude module that stands alone."""
