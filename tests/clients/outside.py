"""The programs that pip cannot install."""

import os
import shutil

import pytest


def program(*names):
    """The first of these on the PATH. Without one the test is skipped, or in CI fails."""
    for path in filter(None, map(shutil.which, names)):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
