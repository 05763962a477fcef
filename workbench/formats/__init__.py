"""One module or package per file format, reading to and writing from the model."""
