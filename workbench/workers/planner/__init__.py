"""The planner: a process that validates, expands and plans for the window, and keeps its state between calls."""
