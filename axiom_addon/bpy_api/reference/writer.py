"""Writes the reference to Axiom's cache, a little at a time."""

import functools
import json
import shutil
import time
import zlib
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ....core.home import PACKAGE_NAME, home, scratch_name
from .entries import sources

# Raise this when the pages' content or form changes, so that cached ones are written again.
FORMAT_VERSION = 3
KEPT_REFERENCES = 6
_CHECKSUMS = "checksums.json"
# A writer keeps touching its lock, so a lock older than this was left by a Blender that crashed or hangs.
_STALE_LOCK_SECONDS = 15


def reference_folder() -> Path:
    """Returns the cache folder for this Blender build and its enabled add-ons, since both affect the API."""
    preferences: Any = bpy.context.preferences
    addons = sorted(set(preferences.addons.keys()) - {PACKAGE_NAME})
    variant = zlib.crc32(repr((bpy.app.build_hash, addons)).encode())
    return home() / "cache/api" / f"{'.'.join(map(str, bpy.app.version))}-v{FORMAT_VERSION}-{variant:08x}"


def _checksums(folder: Path) -> dict[str, int]:
    return {page.name: zlib.crc32(page.read_bytes()) for page in folder.glob("*.rst")}


@functools.lru_cache(maxsize=1)
def _is_whole(folder: Path, file_stats: object) -> bool:
    """Whether the pages match their checksums. `file_stats` is only a cache key, which changes when a page does."""
    return bool(json.loads((folder / _CHECKSUMS).read_bytes()) == _checksums(folder))


def is_written() -> bool:
    """Whether the reference is in the cache and undamaged."""
    folder = reference_folder()
    try:
        pages = [folder / _CHECKSUMS, *sorted(folder.glob("*.rst"))]
        return _is_whole(folder, tuple((page.name, page.stat().st_mtime_ns, page.stat().st_size) for page in pages))
    except (OSError, ValueError):
        return False


def write_reference() -> Generator[float | None]:
    """Yields the fraction done after each entry, or None while another Blender does the work."""
    folder = reference_folder()
    lock = folder.with_name(f".{folder.name}.lock")
    folder.parent.mkdir(parents=True, exist_ok=True)
    while not _try_lock(lock):
        yield None
    try:
        if not is_written():
            yield from _write(folder, lock)
    finally:
        lock.unlink(missing_ok=True)


def _try_lock(lock: Path) -> bool:
    with suppress(FileNotFoundError):
        if abs(time.time() - lock.stat().st_mtime) > _STALE_LOCK_SECONDS:
            lock.unlink()
    with suppress(FileExistsError):
        lock.touch(exist_ok=False)
        return True
    return False


def _write(folder: Path, lock: Path) -> Generator[float]:
    """Writes into a scratch folder and then renames it, so that the reference appears whole or not at all."""
    scratch = scratch_name(folder)
    scratch.mkdir()
    try:
        for page, entries in sources():
            with (scratch / f"{page}.rst").open("w", encoding="utf-8") as file:
                for count, (fraction, entry) in enumerate(entries):
                    file.write(entry)
                    if count % 100 == 0:
                        lock.touch()
                    yield fraction
        (scratch / _CHECKSUMS).write_text(json.dumps(_checksums(scratch)))
        older = sorted(
            (path for path in folder.parent.glob("[0-9]*") if path != folder), key=lambda path: path.stat().st_mtime
        )
        for unwanted in (folder, *older[: 1 - KEPT_REFERENCES]):
            shutil.rmtree(unwanted, ignore_errors=True)
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
