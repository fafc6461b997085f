"""The image files in a request's body, which is one file or a multipart form.

Starlette's form parser turns a part that has no file name into text, from UTF-8 or else Latin-1, so
its bytes are lost. `test_a_plain_form_field_keeps_its_bytes` fails with it.
"""

import math
from collections.abc import Sequence
from typing import Any

from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from foveate.errors import ImageError, OptionError

_BINARY = {"type": "string", "format": "binary"}


def form_body(names: Sequence[str]) -> dict[str, Any]:
    """The OpenAPI description of what `parts_of` reads."""
    form = {"type": "object", "properties": dict.fromkeys(names, _BINARY), "required": list(names)}
    raw = {"application/octet-stream": {"schema": _BINARY}} if len(names) == 1 else {}
    content = {"multipart/form-data": {"schema": form}, **raw}
    return {"requestBody": {"required": True, "content": content}}


def parts_of(body: bytes, content_type: str | None, names: Sequence[str]) -> list[bytes]:
    """The named parts of a form. A single image may have any name, or be the whole body."""
    kind, parameters = parse_options_header(content_type)
    is_form = kind.lower() == b"multipart/form-data" and b"boundary" in parameters
    if len(names) == 1 and not is_form:
        return [body]
    parts = _form(body, parameters[b"boundary"], names) if is_form else []
    if len(names) == 1:
        return [parts[0][1]]
    if (named := dict(parts)).keys() != set(names):
        raise OptionError(f"expected a multipart form of {' and '.join(map(repr, names))}")
    return [named[name] for name in names]


def _form(body: bytes, boundary: bytes, names: Sequence[str]) -> list[tuple[str, bytes]]:
    parts: list[tuple[str, bytes]] = []

    def keep(name: bytes | None, content: bytes) -> None:
        if len(parts) == len(names):
            raise OptionError(
                f"the form must hold the {' and '.join(names)} alone, but it also holds {name!r}; "
                "options go in the query string"
            )
        parts.append(((name or b"").decode(errors="replace"), content))

    def on_field(field: Field) -> None:
        keep(field.field_name, field.value or b"")

    def on_file(file: File) -> None:
        file.file_object.seek(0)
        keep(file.field_name, file.file_object.read())

    config = {"MAX_MEMORY_FILE_SIZE": math.inf}  # no image is written to disk
    try:
        form = FormParser("multipart/form-data", on_field, on_file, None, boundary, config=config)
        form.write(body)
        form.finalize()
    except FormParserError as error:
        raise ImageError(f"the multipart form is malformed: {error}") from error
    if not parts:
        raise ImageError("the multipart form is empty or cut short: it holds no whole part")
    return parts
