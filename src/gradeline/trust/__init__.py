"""How far the judge can be trusted: its agreement with labels, and its biases."""
