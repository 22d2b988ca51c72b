"""Drift of live traffic: storing the counts of every server, and reporting on their sum."""
