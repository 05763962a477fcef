"""Rules and machines as one system of guarded commands, whose effects Maude works out."""
