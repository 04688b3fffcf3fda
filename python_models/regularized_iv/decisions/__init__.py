"""Tables that turn a `Fit` into decisions, reading nothing behind it. See docs/decisions.md."""

from regularized_iv.decisions.graph import causal_graph, cycle_checks

__all__ = ["causal_graph", "cycle_checks"]
