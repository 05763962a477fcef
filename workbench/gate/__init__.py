"""Decides what may be exported."""
