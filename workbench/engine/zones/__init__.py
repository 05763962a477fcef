"""Sets of clock values: difference-bound matrices, and polyhedra for parameters, rates and free readings."""
