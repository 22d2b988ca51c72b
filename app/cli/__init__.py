"""The `treeserve` command."""
