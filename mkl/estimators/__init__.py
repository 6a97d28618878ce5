"""scikit-learn estimators: thin wrappers of `mkl.learn`."""
