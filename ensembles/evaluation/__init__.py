"""How good a model is: metrics, out-of-bag and cross-validated estimates, importances and the audit."""
