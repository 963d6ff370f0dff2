"""Resolving and checking a tool's path arguments before any work starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from ....core.errors import AxiomError, nearest
from ....safety.approval import NeedsApproval
from ...execution.call import current_call

PathArgument = Annotated[str, "a relative path starts at the open file's folder"]


@contextmanager
def _trying_to(verb: str, given: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # A name that is too long, a loop of links, an unknown ~user.
        raise AxiomError(f"Cannot {verb} {given[:200]}: {getattr(error, 'strerror', error)}.") from None


def resolve_output_path(given: str) -> Path:
    """Returns the absolute path that a write would go to, without asking for approval."""
    try:
        with _trying_to("write", given):
            return current_call().permitted_path(given, writing=True)
    except NeedsApproval as need:
        return Path(need.approval.detail)


def file_to_read(given: str, max_bytes: int) -> Path:
    with _trying_to("read", given):
        path = current_call().permitted_path(given, writing=False)
        if not path.is_file():
            similar = nearest(path.name, os.listdir(path.parent), 3) if path.parent.is_dir() else []
            advice = f" The nearest names in that folder: {', '.join(similar)}." if similar else ""
            raise AxiomError(f"{path} is a folder." if path.is_dir() else f"There is no file {path}.{advice}")
        if not 0 < (size := path.stat().st_size) <= max_bytes:
            raise AxiomError(f"{path} has {size:,} bytes. It must not be empty, and the limit is {max_bytes:,}.")
    return path


def file_or_folder_to_read(given: str) -> Path:
    """Returns the checked path of a file or a folder."""
    with _trying_to("read", given):
        path = current_call().permitted_path(given, writing=False)
        return path if path.is_dir() else file_to_read(given, 2**40)


def file_to_write(given: str, *, means_to_overwrite: bool = False) -> Path:
    with _trying_to("write", given):
        path = current_call().permitted_path(given, writing=True, means_to_overwrite=means_to_overwrite)
        if path.is_dir():
            raise AxiomError(f"{path} is a folder. Give a file's name.")
        path.parent.mkdir(parents=True, exist_ok=True)
    if current_call().needs_checkpoint:
        current_call().beyond_undo.add(f"the file {path}")
    return path
