"""Comparing versions on the same rows of one dataset, as a job."""
