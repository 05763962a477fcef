"""Rule Workbench: draw rules and state machines, and verify them before export."""

__version__ = "0.4.0"
