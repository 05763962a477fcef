"""The gate in the window: export, history, baseline, acceptances, dry runs and the coverage audit."""

from workbench.ui.gate.feature import GateFeature, install

__all__ = ["GateFeature", "install"]
