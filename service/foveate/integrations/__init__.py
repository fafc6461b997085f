"""Thin shells that fit the loop into torch's pipelines, users' own policies and Ray."""
