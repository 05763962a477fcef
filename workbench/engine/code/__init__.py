"""Turns the guarded commands of a project into a controller in Python or C."""
