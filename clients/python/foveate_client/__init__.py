"""A client of the foveate service."""
