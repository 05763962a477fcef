"""The one transition system: variables, clocks and guarded commands."""
