"""Assets on this computer."""

import asyncio
import os
from pathlib import Path

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.texture_sets import choose_set, find_sets
from . import packages, store
from .listing import page_of_matches, plain


def search(library: Path, query: str, asset_type: str | None, limit: int, cursor: str | None) -> Json:
    files = packages.list_files(library)
    archives = [("ARCHIVE", path, path.stem) for path in files if path.suffix.lower() == ".zip"]
    entries = [
        (_summary(kind, path, name), path.relative_to(library).parts)
        for kind, path, name in (*packages.contents(files), *archives)
        if asset_type in (None, kind) or kind == "ARCHIVE"
    ]
    return page_of_matches(entries, query, limit, cursor)


def _summary(kind: str, path: Path, name: str) -> Json:
    item = {"item": name.rpartition("/")[2]} if kind == "TEXTURE" else {}  # Its folder may hold other sets.
    return {"asset_id": str(path), **item, "name": name, "type": kind, "license": packages.UNKNOWN}


async def open_package(path: str, item: str | None, limit: float, on_progress: store.OnProgress) -> Json:
    """Checks a file, a folder or an archive, and says which asset in it is to be imported."""
    given = Path(path)
    try:
        if given.is_file() and (size := given.stat().st_size) > limit:
            raise packages.too_large(given.name, size, limit)
        if given.is_file() and given.suffix.lower() == ".zip":
            given = await _unpacked(given, limit, on_progress)
        on_progress("Checking the asset", None)
        return await asyncio.to_thread(_describe, given, item, limit)
    except OSError as error:
        raise AxiomError(f"Cannot read {str(error.filename or path)[:300]}: {error.strerror}.") from None


async def _unpacked(archive: Path, limit: float, on_progress: store.OnProgress) -> Path:
    checksum = await asyncio.to_thread(packages.sha256_of, archive)
    target, cached = await store.find(f"archive-{checksum[:16]}")
    if not cached:
        async with store.building(target, asset := packages.local_asset(archive.stem)) as scratch:
            await store.unpack(archive, scratch, limit, on_progress)
            manifest = await asyncio.to_thread(packages.verified_manifest, scratch)
            asset |= manifest or {}
    return target


def _describe(given: Path, item: str | None, limit: float) -> Json:
    root = given if given.is_dir() else given.parent
    files = packages.list_files(root) if given.is_dir() else [given]
    if not (found := packages.contents(files)):
        raise AxiomError(f"{given} holds no glTF or OBJ model, texture set or HDRI. import_file reads other models.")
    kind, path, name = _choose(found, root, item)
    own = _maps_of(name, path, files) if kind == "TEXTURE" else [path]
    needed = [packages.inside(root, os.path.relpath(file, root), file.name) for file in own]
    _size_within(needed, limit, name)  # A model is read whole, to find what else it needs.
    package = packages.package_around(own[0].parent)
    asset = packages.verified_manifest(package, covering=needed) if package else None
    if asset and package and package in root.parents:
        root = package
    if kind == "MODEL":
        needed = packages.files_of_model(path, root)
    megabytes = _size_within(needed, limit, name) / 1e6
    return {
        "asset": asset or packages.local_asset(name),
        "type": kind,
        "path": str(path),
        "item": name,
        "mb": megabytes,
    }


def _maps_of(name: str, folder: Path, files: list[Path]) -> list[Path]:
    sets = find_sets(file for file in files if file.parent == folder)
    return [file.path for file in choose_set(sets, name.rpartition("/")[2], folder).files]


def _size_within(files: list[Path], limit: float, name: str) -> int:
    if (size := sum(file.stat().st_size for file in files)) > limit:
        raise packages.too_large(f"With all that it needs, {name}", size, limit)
    return size


def _choose(found: list[tuple[str, Path, str]], root: Path, item: str | None) -> tuple[str, Path, str]:
    labels = {
        (name if kind == "TEXTURE" else path.relative_to(root).as_posix()): (kind, path, name)
        for kind, path, name in found
    }
    if item in labels:
        return labels[item]
    fitting = [entry for label, entry in labels.items() if plain(item or "") in plain(label)]
    # One model often comes in several formats, but two files of one name and format are two models.
    formats = {path.suffix.lower() for _, path, _ in fitting}
    if len({(kind, name) for kind, _, name in fitting}) != 1 or len(formats) < len(fitting):
        raise AxiomError(f"Which asset in {root} is meant? Give item, one of: {', '.join(map(repr, [*labels][:20]))}.")
    return min(fitting, key=lambda entry: entry[1].suffix.lower())
