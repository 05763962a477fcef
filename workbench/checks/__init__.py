"""Plans the checks, asks the workers, and turns their answers into findings and a verdict."""
