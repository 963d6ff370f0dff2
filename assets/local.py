"""Assets on this computer."""

import asyncio
import os
from pathlib import Path

from ..core.errors import AxiomError
from ..core.report import Json
from . import packages, store
from .listing import page_of_matches


def search(library: Path, query: str, asset_type: str | None, limit: int, cursor: str | None) -> Json:
    files = packages.list_files(library)
    archives = [("ARCHIVE", path, path.stem) for path in files if path.suffix.lower() == ".zip"]
    entries = [
        (
            {"asset_id": str(path), "name": name, "type": kind, "license": packages.UNKNOWN},
            path.relative_to(library).parts,
        )
        for kind, path, name in (*packages.contents(files), *archives)
        if asset_type in (None, kind) or kind == "ARCHIVE"
    ]
    return page_of_matches(entries, query, limit, cursor)


async def open_package(path: str, item: str | None, limit: float, on_progress: store.OnProgress) -> Json:
    """Checks a file, a folder or an archive, and says which asset in it is to be imported."""
    given = Path(path)
    if given.is_file() and given.suffix.lower() == ".zip":
        if (size := given.stat().st_size) > limit:
            raise packages.too_large(given.name, size, limit)
        checksum = await asyncio.to_thread(packages.sha256_of, given)
        target = store.package_folder(f"archive-{checksum[:16]}")
        if not await store.stored(target):
            async with store.building(target, asset := packages.local_asset(given.stem)) as scratch:
                await store.unpack(given, scratch, limit, on_progress)
                manifest = await asyncio.to_thread(packages.verified_manifest, scratch)
                asset |= manifest or {}
        given = target
    on_progress("Checking the asset", None)
    return await asyncio.to_thread(_describe, given, item, limit)


def _describe(given: Path, item: str | None, limit: float) -> Json:
    root = given if given.is_dir() else given.parent
    files = packages.list_files(root) if given.is_dir() else [given]
    if not (found := packages.contents(files)):
        raise AxiomError(f"{given} holds no glTF or OBJ model, texture set or HDRI. import_file reads other models.")
    kind, path, name = _choose(found, root, item)
    if kind == "MODEL":
        needed = packages.files_of_model(path, root)
    else:
        own = [file for file in files if path in (file, file.parent)]
        needed = [packages.inside(root, os.path.relpath(file, root), file.name) for file in own]
    if (size := sum(file.stat().st_size for file in needed)) > limit:
        raise packages.too_large(f"With all that it needs, {name}", size, limit)
    asset = packages.verified_manifest(root) or packages.local_asset(name)
    return {"asset": asset, "type": kind, "root": str(root), "path": str(path), "item": name, "mb": size / 1e6}


def _choose(found: list[tuple[str, Path, str]], root: Path, item: str | None) -> tuple[str, Path, str]:
    labels = {
        (name if kind == "TEXTURE" else path.relative_to(root).as_posix()): (kind, path, name)
        for kind, path, name in found
    }
    if item in labels:
        return labels[item]
    fitting = [entry for label, entry in labels.items() if (item or "").casefold() in label.casefold()]
    if len({(kind, name) for kind, _, name in fitting}) != 1:
        raise AxiomError(f"Which asset in {root} is meant? Give item, one of: {', '.join(map(repr, [*labels][:20]))}.")
    # One model often comes in several formats.
    return min(fitting, key=lambda entry: entry[1].suffix.lower())
