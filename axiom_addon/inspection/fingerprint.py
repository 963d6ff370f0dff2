"""A hash of all that the scene uses, the selection aside. It stays the same through saving, reopening and moving."""

import functools
import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .digest import datablocks_known_by, fields
from .mesh_digest import mesh_fields

_UNSEEN = frozenset(("filepath", "use_fake_user", "mode", "field", "collision", "asset_data"))


def fingerprint() -> str:
    scene: Any = bpy.context.scene
    layer: Any = bpy.context.view_layer
    reached, digests = [scene], []
    known = {scene}

    def name_of(data: Any) -> str:
        if data not in known:
            known.add(data)
            reached.append(data)
        return f"{data.id_type} {data.name_full}"

    has_weights = {item.data for item in scene.objects if item.vertex_groups}
    with datablocks_known_by(name_of):
        for data in reached:  # `name_of` appends to this list as the loop runs.
            found = _fields_of(data, with_weights=data in has_weights)
            found["custom properties"] = _plain_properties(data)
            if isinstance(data, bpy.types.Scene | bpy.types.Collection):
                found["members"] = sorted(map(name_of, getattr(data, "collection", data).objects))
            digests.append(_hashed(found))
    return _hashed([layer.name, *sorted(digests)])


def _hashed(value: Any) -> str:
    text = json.dumps(value, default=lambda other: sorted(other) if isinstance(other, set) else repr(other))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _fields_of(data: Any, *, with_weights: bool) -> dict[str, Any]:
    if isinstance(data, bpy.types.Mesh):
        found = mesh_fields(data, with_weights=with_weights)
        return found | {"selection": None, "geometry": sorted(found.get("geometry", {}).items())}
    found = fields(data, _UNSEEN)
    if isinstance(data, bpy.types.Object):
        return found | _physics_fields(data)
    return found | {"pixels": _content(data)} if isinstance(data, bpy.types.Image) else found


def _physics_fields(item: Any) -> dict[str, Any]:
    # Blender makes these two on demand, so an unused one counts as absent.
    field = item.field and item.field.type != "NONE" and fields(item.field)
    collision = item.collision and item.collision.use and fields(item.collision)
    return {"field": field or None, "collision": collision or None}


def _plain_properties(data: Any) -> list[Any]:
    """The custom properties that drivers and materials can read.

    Groups are left out: they hold add-ons' own notes, such as the project's mark.
    """
    values = {key: value.to_list() if hasattr(value, "to_list") else value for key, value in data.items()}
    return sorted((key, repr(value)) for key, value in values.items() if not hasattr(value, "to_dict"))


def _content(image: Any) -> int | None:
    if image.is_dirty:
        image.pixels.foreach_get(pixels := np.empty(len(image.pixels), "f4"))
        return zlib.crc32(pixels.data)
    if image.packed_file:
        return zlib.crc32(image.packed_file.data)
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    try:
        return _checksum(path, path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None
    except OSError:
        return None


@functools.lru_cache(1_024)
def _checksum(path: Path, _size: int, _modified: int) -> int:
    with path.open("rb") as file:
        return int.from_bytes(hashlib.file_digest(file, "sha256").digest()[:8])
