"""Comparing models on the same rows: which is better, how surely, and where their answers differ."""

from ensembles.comparing.answered import Answered, answer_rows
from ensembles.comparing.comparison import Comparison, compare
from ensembles.comparing.paired import stretches_of_time

__all__ = ["Answered", "Comparison", "answer_rows", "compare", "stretches_of_time"]
