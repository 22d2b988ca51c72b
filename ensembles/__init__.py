"""Tree ensembles in NumPy and Numba."""
