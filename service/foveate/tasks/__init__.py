"""The user's model: loading it, preparing its input, and calling it here or on a server."""
