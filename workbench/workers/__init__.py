"""The process pool: deadlines, cancellation, progress and replacement."""
