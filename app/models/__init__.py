"""Stored models: versions, aliases and the cache of loaded ones."""
