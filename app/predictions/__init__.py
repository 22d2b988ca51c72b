"""Predictions from a loaded model. Nothing here touches the database."""
