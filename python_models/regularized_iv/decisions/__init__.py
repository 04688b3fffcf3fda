"""Tables that turn a fit into decisions."""
