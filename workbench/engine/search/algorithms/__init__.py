"""The searches of the zone graph: reachability, cycles, deadlocks and time locks."""
