"""The shipped models, each beside its card."""

from pathlib import Path

FOLDER = Path(__file__).parent
