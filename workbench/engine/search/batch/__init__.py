"""The zone graph in batches of numpy arrays, for searches that outgrow one state at a time."""
