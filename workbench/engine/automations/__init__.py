"""Runs edge-triggered rules in Maude, and keeps the deadlines of their timers beside it."""
