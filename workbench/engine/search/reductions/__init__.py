"""Ways to make a search smaller without changing its answer."""
