"""Slopes for segments of units and of experiments. See docs/segments.md."""

from regularized_iv.segments.reading import read_segments
from regularized_iv.segments.stability import checked
from regularized_iv.segments.table import Segments, segment_coefficients

__all__ = ["Segments", "checked", "read_segments", "segment_coefficients"]
