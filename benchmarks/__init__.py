"""Benchmarks beside the peers. `python -m benchmarks` runs them."""
