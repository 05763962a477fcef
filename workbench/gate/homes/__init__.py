"""Homes that stay linked to their project: reading them again, and saving edits back where they came from."""
