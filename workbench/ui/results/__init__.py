"""Everything in the window that shows what Verify found: the verdict, findings, properties, paths and simulation."""

from workbench.ui.results.feature import Results, install, results_of

__all__ = ["Results", "install", "results_of"]
