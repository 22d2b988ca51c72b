"""Why a model answers as it does: Shapley values and partial dependence."""
