"""Poly Haven: HDRIs, textures and models, all CC0. Its terms ask for a credit beside the API's results."""

import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.texture_sets import find_sets
from . import packages
from .listing import page_of_matches
from .store import OnProgress
from .web import RemoteFile, Service

service = Service("Poly Haven", "AXIOM_POLY_HAVEN_URL", "https://api.polyhaven.com")
HAS_RESOLUTIONS = True
_TYPES = ("HDRI", "TEXTURE", "MODEL")
_LIST_SECONDS = 900
# JPEG's blocks would show in these as ripples.
_LOSSLESS_ROLES = ("normal", "height")
# The API has no paging. By type: when the whole list was fetched, and the list.
_lists: dict[str, tuple[float, Json]] = {}


def _summary(asset_id: str, entry: Json) -> Json:
    summary = {
        "source": service.name,
        "asset_id": asset_id,
        "name": entry["name"],
        "type": _TYPES[entry["type"]],
        "author": ", ".join(entry.get("authors") or ()) or packages.UNKNOWN,
        "license": "CC0",
        "url": f"https://polyhaven.com/a/{asset_id}",
    }
    if summary["type"] == "TEXTURE" and entry.get("dimensions"):
        summary["texture_size_m"] = round(entry["dimensions"][0] / 1000, 4)
    return summary


async def search(query: str, asset_type: str | None, limit: int, cursor: str | None, on_progress: OnProgress) -> Json:
    kind = f"{asset_type.lower()}s" if asset_type else "all"
    if kind not in _lists or time.monotonic() > _lists[kind][0] + _LIST_SECONDS:
        _lists[kind] = (time.monotonic(), dict(await service.get("/assets", on_progress, {"type": kind})))
    popular = sorted(_lists[kind][1].items(), key=lambda pair: -pair[1].get("download_count", 0))
    entries = (
        (_summary(key, entry), [key, *entry.get("tags", ()), *entry.get("categories", ()), entry.get("category") or ""])
        for key, entry in popular
        if entry["type"] in range(len(_TYPES))
    )
    return page_of_matches(entries, query, limit, cursor) | {"credit": "Powered by Poly Haven"}


async def describe(asset_id: str, on_progress: OnProgress) -> Json:
    return _summary(asset_id, await service.get(f"/info/{asset_id}", on_progress))


async def details(asset: Json, on_progress: OnProgress) -> Json:
    choices = await _choices(asset, on_progress)
    return {"download_mb": {key: round(_size(files) / 1e6, 2) for key, files in choices.items()}}


def _size(files: dict[str, RemoteFile]) -> int:
    return sum(remote.size for remote in files.values())


def _remote(entry: Json) -> RemoteFile:
    if entry["size"] < 0:
        raise ValueError
    return RemoteFile(entry["url"], entry["size"], entry["md5"])


def _name(entry: Json) -> str:
    return unquote(urlsplit(entry["url"]).path.rpartition("/")[2])


async def _choices(asset: Json, on_progress: OnProgress) -> dict[str, dict[str, RemoteFile]]:
    """For each resolution, the package's files, keyed by their paths within the package."""
    tree = await service.get(f"/files/{asset['asset_id']}", on_progress)
    if asset["type"] == "TEXTURE":
        maps = [entry for key, entry in tree.items() if key not in ("blend", "gltf", "mtlx")]
        resolutions = dict.fromkeys(resolution for entry in maps for resolution in entry)
        return {key: _texture_files([entry[key] for entry in maps if key in entry]) for key in resolutions}
    group = tree["hdri" if asset["type"] == "HDRI" else "gltf"]
    mains = {key: formats.get("gltf") or formats.get("hdr") or formats["exr"] for key, formats in group.items()}
    return {
        key: {name: _remote(entry) for name, entry in {_name(main): main, **main.get("include", {})}.items()}
        for key, main in mains.items()
    }


def _texture_files(maps: list[Json]) -> dict[str, RemoteFile]:
    """Chooses one file for each map that a material uses. Each of `maps` has a map's files by format."""
    offered = {Path(_name(entry)): formats for formats in maps for entry in formats.values()}
    files = {}
    for texture_set in find_sets(offered):
        chosen = texture_set.maps()
        if "roughness" in chosen:
            chosen.pop("packed_map", None)
        for role, file in chosen.items():
            formats = offered[file.path]
            if role not in _LOSSLESS_ROLES and formats.get("jpg"):
                best = formats["jpg"]
            else:
                best = formats[file.path.suffix[1:].lower()]
            files[_name(best)] = _remote(best)
    return files


async def fetch(asset: Json, resolution: str, root: Path, limit: float, on_progress: OnProgress) -> None:
    if resolution not in (choices := await _choices(asset, on_progress)):
        raise AxiomError(f"{asset['name']} does not come in {resolution}. It has {', '.join(choices)}.")
    files = {packages.inside(root, name, asset["name"]): remote for name, remote in choices[resolution].items()}
    if (total := _size(choices[resolution])) > limit:
        raise packages.too_large(f"{asset['name']} in {resolution}, with all that it needs,", total, limit)
    await service.download(files, f"Downloading {asset['name']} from {service.name}", on_progress)
