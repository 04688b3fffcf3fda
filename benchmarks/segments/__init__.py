"""Slopes for segments, and the checks for drift and curvature."""
