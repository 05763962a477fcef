"""Symbolic search: Maude gives the discrete successors, and a polyhedron carries the clocks and parameters."""
