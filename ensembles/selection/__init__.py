"""Judging and choosing learners: a model's report, parameter search and `auto`."""
