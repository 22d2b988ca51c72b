"""The training job: its request, its checks and its shards."""
