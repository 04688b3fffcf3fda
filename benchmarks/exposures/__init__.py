"""Coverage on exposure logs as platforms write them: `python -m benchmarks.exposures`."""
