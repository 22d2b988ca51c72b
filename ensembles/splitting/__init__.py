"""The one split search: ranks, a node's sums, criteria, the search itself, and partitioning."""
