"""The abstract model as a Boolean circuit, and a SAT-based search of it for questions with too many states to list."""
