"""The checks that a path gets before any work starts."""

import os
from pathlib import Path
from typing import Annotated

from ....core.errors import AxiomError, nearest
from ...execution.call import current_call

PathArgument = Annotated[str, "a relative path starts at the open file's folder"]


def file_to_read(given: str, max_bytes: int) -> Path:
    try:
        path = current_call().permitted_path(given, writing=False)
        if not path.is_file():
            similar = nearest(path.name, os.listdir(path.parent), 3) if path.parent.is_dir() else []
            advice = f" The nearest names in that folder: {', '.join(similar)}." * bool(similar)
            raise AxiomError(f"{path} is a folder." if path.is_dir() else f"There is no file {path}.{advice}")
        if not 0 < (size := path.stat().st_size) <= max_bytes:
            raise AxiomError(f"{path} has {size:,} bytes. It must not be empty, and the limit is {max_bytes:,}.")
    except (OSError, RuntimeError) as error:  # A name that is too long, a loop of links, an unknown ~user.
        raise AxiomError(f"Cannot read {given[:200]}: {getattr(error, 'strerror', error)}.") from None
    return path


def file_to_write(given: str) -> Path:
    try:
        path = current_call().permitted_path(given, writing=True)
        if path.is_dir():
            raise AxiomError(f"{path} is a folder. Give a file's name.")
        path.parent.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise AxiomError(f"Cannot write {given[:200]}: {getattr(error, 'strerror', error)}.") from None
    if current_call().needs_checkpoint:
        current_call().beyond_undo.add(f"the file {path}")
    return path
