"""Finding a template in a real picture, and knowing when to stop looking."""

from foveate.targeting.templates.finder import Finder, Finding, find

__all__ = ["Finder", "Finding", "find"]
