"""Error, coverage and interval width of `adaptive` beside published estimators."""
