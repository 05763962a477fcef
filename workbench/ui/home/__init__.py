"""What the window offers for a Home Assistant home: saving back, its YAML, and its open unknowns."""
