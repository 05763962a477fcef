"""The Maude console in the window: a command panel, and an editor for modules."""

from workbench.ui.console.feature import Console, console_of, install

__all__ = ["Console", "console_of", "install"]
