"""Texts that the console's commands and its views both use."""

FILTERS = ("Maude (*.maude)", "All files (*)")
NOT_RUNNING = "No console command is running."
