"""The search of the zone graph: Maude gives the discrete successors, and a zone carries clocks and parameters."""
