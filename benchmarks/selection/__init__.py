"""Measures the choice of drivers among many candidates. See docs/candidates.md."""
