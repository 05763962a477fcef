"""Findings about level-triggered rules: which questions are worth asking, and what the answers mean."""
