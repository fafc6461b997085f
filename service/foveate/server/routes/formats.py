"""Choosing a reply's media type from the request's `Accept` header."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import mimeparse
from fastapi import HTTPException, Request
from pydantic import BaseModel


def documented(types: Iterable[str], document: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of a reply that comes in these types."""
    return {200: {"model": document, "content": {kind: {} for kind in types}}}


def negotiate(request: Request, types: tuple[str, ...]) -> str:
    accept = request.headers.get("accept") or "*/*"
    if not (best := _best_match(accept, types)):
        raise HTTPException(406, f"cannot send {accept!r}; expected one of {', '.join(types)}")
    return best


@lru_cache(maxsize=64)
def _best_match(accept: str, types: tuple[str, ...]) -> str:
    try:
        return str(mimeparse.best_match(types[::-1], accept))  # its ties go to the last
    except mimeparse.MimeTypeParseException:
        return ""
