"""Growing one member: its bag, its derived features, its tree or DAG, and its leaves."""
