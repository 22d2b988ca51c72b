"""The treeserve service."""
