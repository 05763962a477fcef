"""Runs inside workers: encoding to Maude, decoding, and the state-space search."""
