"""The one infix language of conditions, steps, transition labels and properties."""
