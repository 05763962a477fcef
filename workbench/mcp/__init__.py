"""The Model Context Protocol server: a thin layer on the Python API, for coding agents."""
