"""The Python client. Users import it as `treeserve`."""
