"""The C-like language of machine templates, which is also UPPAAL's."""
