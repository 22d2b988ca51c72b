"""Trained models: their members, the one predictor, the file format and exports."""

from ensembles.model.model import Model, load, merge

__all__ = ["Model", "load", "merge"]
