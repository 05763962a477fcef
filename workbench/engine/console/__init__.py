"""Console commands over the modules that users load."""
