"""How well the decision tables do against a simulated truth."""
