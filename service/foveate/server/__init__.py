"""The HTTP service: a thin shell round the loop."""
