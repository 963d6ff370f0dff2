"""The one reader of the JSON files that Axiom stores, each of which has a `version`.

Usage:
    with reading(path, "Delete it to get a new token."):
        content = parse_versioned(path.read_bytes(), 1, {"token": str})
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import AxiomError
from .report import Json


class NewerFormat(AxiomError):
    """A newer Axiom wrote the file, so this Axiom must not overwrite it."""


@contextmanager
def reading(path: Path, advice: str = "It was left as it is.") -> Iterator[None]:
    """Turns a failure to read or use the file into an AxiomError that names the file and the cause.

    To refuse the content for a reason of its own, the block raises ValueError.
    """
    start = f"Axiom cannot read {path}"
    try:
        yield
    except NewerFormat as error:
        raise NewerFormat(f"{path} {error}. Update Axiom, or move that file away.") from None
    except OSError as error:
        raise AxiomError(f"{start}: {error.strerror}. {advice}") from None
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise AxiomError(f"{start}: it is damaged ({cause}). {advice}") from None


def parse_versioned(data: bytes, version: int, shape: Json, *, needs_version: bool = True) -> Json:
    """Returns every field, known or not, of a JSON object whose format is from 1 to `version`. Use it in `reading`.

    `shape` gives each required field a type, a nested shape, or a list that holds the shape of its items.
    No error quotes the content, which may hold a key.
    """
    content = json.loads(data)  # Given bytes, it detects UTF-16 and a byte order mark.
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    stored = content.get("version", None if needs_version else version)
    if not isinstance(stored, int) or stored < 1:
        raise ValueError("its version is missing, or is not a whole number from 1 up")
    if stored > version:
        raise NewerFormat(f"was written by a newer Axiom, in format {stored}")
    _check_shape(content, shape, "")
    return content


def _check_shape(value: Any, shape: Any, name: str) -> None:
    kind: Any = type(shape) if isinstance(shape, list | dict) else shape
    if not isinstance(value, kind):
        raise ValueError(f"{name} is missing, or of the wrong type")
    if isinstance(shape, list):
        for item in value:
            _check_shape(item, shape[0], name)
    elif isinstance(shape, dict):
        for key, inner in shape.items():
            _check_shape(value.get(key, ...), inner, key)
