"""The bridge to Maude: terms, the interpreter, and what a command does."""
