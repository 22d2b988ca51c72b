"""Background jobs of every kind: their rows, their queue and what a running one can call."""
