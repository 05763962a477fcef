from tests.ui.results.conftest import features, results, verify

__all__ = ["features", "results", "verify"]
