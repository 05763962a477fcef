"""What a project is, and what can be said about one. Immutable plain data that imports nothing else of ours."""
