"""Writes the reference to Axiom's cache, a little at a time."""

import shutil
from collections.abc import Generator
from pathlib import Path

import bpy

from ...core.home import home, scratch_name
from .entries import sources

# Raise this when the pages' content or form changes, so that cached ones are written again.
FORMAT_VERSION = 1


def reference_folder() -> Path:
    return home() / "cache/api" / f"{'.'.join(map(str, bpy.app.version))}-v{FORMAT_VERSION}"


def is_written() -> bool:
    return reference_folder().is_dir()


def write_reference() -> Generator[float]:
    """Yields the fraction done after each entry. The folder appears whole, or not at all."""
    scratch = scratch_name(reference_folder())
    scratch.mkdir(parents=True)
    try:
        for page, entries in sources():
            with (scratch / f"{page}.rst").open("w", encoding="utf-8") as file:
                for fraction, entry in entries:
                    file.write(entry)
                    yield fraction
        try:
            scratch.rename(reference_folder())
        except OSError:
            if not is_written():  # Otherwise another Blender finished first.
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
