"""Questions about a trained model: explanations, partial dependence, and its quality on other data."""
