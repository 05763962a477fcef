"""Diagrams as plain geometry, without Qt."""
