"""Trained models: their members, the one predictor, the file format and exports."""
