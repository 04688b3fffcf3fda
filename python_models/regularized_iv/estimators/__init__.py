"""One estimator a file. Each turns contrasts into a `Model`, taking the covariances as given."""
