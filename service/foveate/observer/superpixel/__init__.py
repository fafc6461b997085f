"""The `default` preset on a still: cell means, and then the details that are worth most."""
