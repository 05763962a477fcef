"""Concrete runs, each step of them taken by Maude."""
