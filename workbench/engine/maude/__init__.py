"""The bridge to Maude: terms, the interpreter, and tables of its answers."""
