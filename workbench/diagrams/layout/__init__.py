"""Automatic layout, as jobs for a worker. They hold sizes and indices alone, so no user's text reaches Graphviz."""
