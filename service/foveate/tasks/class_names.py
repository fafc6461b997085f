"""The names of a classifier's outputs, from the model or from a text or JSON file."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from foveate.errors import LabelError
from foveate.files import read_text

BACKGROUNDS = ("background", "dummy")
MOST_CLASSES = 1_000_000


def read_class_names(path: Path) -> list[list[str]]:
    """Each output's names, from a line each or from JSON. WordNet ids and synonyms all count."""
    text = read_text(path).strip()
    entries = _from_json(path, text) if text.startswith(("[", "{")) else _from_lines(path, text)
    if not entries:
        raise LabelError(f"{path} holds no class names")
    return [_aliases(entry) for entry in entries]


def stated_names(names: object) -> list[list[str]]:
    """From a model's list of names, or its map from numbers to names. Placeholders give none."""
    if isinstance(names, Mapping) and names and all(str(key).isdecimal() for key in names):
        numbered = {int(key): name for key, name in names.items()}
        names = [numbered.get(n, n) for n in range(min(max(numbered) + 1, MOST_CLASSES))]
    if not isinstance(names, list | tuple) or all(str(name).startswith("LABEL_") for name in names):
        return []
    return [_aliases(str(name)) for name in names]


def fitted(names: Sequence[Sequence[str]], outputs: int) -> Sequence[Sequence[str]] | None:
    """The names of so many outputs, where only one of the two has a background. Else None."""
    if len(names) in (0, outputs):
        return names
    if len(names) == outputs + 1 and names[0][0].strip("_ ").lower() in BACKGROUNDS:
        return names[1:]
    if (len(names), outputs) == (1000, 1001):  # TensorFlow's ImageNet models
        return [[BACKGROUNDS[0]], *names]
    return None


def _aliases(entry: str) -> list[str]:
    return [*re.split(r"(?<=^n\d{8})\s+|,\s*", entry), entry]


def _from_lines(path: Path, text: str) -> list[str]:
    lines = [line.strip() for line in io.StringIO(text, newline=None)]
    if "" in lines:  # skipping it or counting it could each shift every class after it
        raise LabelError(f"{path}, line {lines.index('') + 1}: expected a class's name, got none")
    bare = [re.fullmatch(rf"0*{n}[\s:,;]+(.+)", line) for n, line in enumerate(lines)]
    return [match[1] for match in bare if match] if all(bare) else lines


def _from_json(path: Path, text: str) -> list[str]:
    """A list, or a map from each output's number: alone, or as a Hugging Face config holds it."""
    try:
        found = json.loads(text)
        if isinstance(found, dict):
            numbered = found.get("id2label", found)
            found = [numbered[str(n)] for n in range(len(numbered))]
        return [name if isinstance(name, str) else " ".join(name) for name in found]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise LabelError(
            f"expected {path} to hold a name on each line, a JSON list of names, or a JSON map "
            "from 0, 1, 2… to names"
        ) from error
