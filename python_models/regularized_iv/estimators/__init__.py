"""One estimator a file, each a pure function of contrasts."""
