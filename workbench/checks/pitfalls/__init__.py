"""The faults that homes commonly have, found with no property to write.

Each module reads suspicions off the rules. A search of a few rules then shows each one, or it is dropped.
"""

from workbench.checks.pitfalls.experiments import Pitfalls, timeline_of

__all__ = ["Pitfalls", "timeline_of"]
