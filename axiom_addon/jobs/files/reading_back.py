"""Reading what an exported file holds. This replaces the job's scene."""

import importlib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...inspection.context import forget_freed_scene
from .clips import frames_per_second
from .contents import Contents, Part, shape_keys_of, survey
from .formats import Format, operator
from .gltf_contents import read_gltf

_IMPORT_OPTIONS: dict[str, Json] = {
    "FBX": {"use_anim": False, "use_image_search": False},
    "OBJ": {"validate_meshes": False},
    "USD": {"import_textures_mode": "IMPORT_PACK"},
}
# The time that importers take grows with the square of the number of objects.
_MAX_IMPORTED = 20_000
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
_STL_HEADER_BYTES = 84
_FBX_TICKS_PER_SECOND = 46_186_158_000
_USD_CLIP = "Timeline"


def read_back(entry: Format, path: Path, objects: int) -> Contents:
    """`objects` is the number that were exported."""
    if entry.name == "glTF":
        return read_gltf(path)
    if entry.name == "STL":
        return _read_stl(path)
    scene: Any = bpy.context.scene
    if objects > _MAX_IMPORTED and entry.name != "PLY":
        raise AxiomError(f"It has over {_MAX_IMPORTED:,} objects, which would take too long. GLB has no such limit.")
    frame, rate = scene.frame_current, (scene.render.fps, scene.render.fps_base)
    scene = empty_scene()
    scene.frame_current, (scene.render.fps, scene.render.fps_base) = frame, rate
    if "FINISHED" not in operator(entry.importer)(filepath=str(path), **_IMPORT_OPTIONS.get(entry.name, {})):
        raise AxiomError(f"Blender's {entry.name} importer gave up.")
    scene.frame_set(frame)
    contents = survey(items := list(scene.objects))
    images = (bpy.data.images[name] for name in contents.textures)
    contents.textures = list(dict.fromkeys(Path(image.filepath.rstrip("]").replace("[", "/")).name for image in images))
    if entry.name == "FBX":
        root, _ = importlib.import_module("io_scene_fbx.parse_fbx").parse(str(path))
        sections = {section.id: section.elems for section in root.elems}
        _add_fbx_clips(contents, sections)
        _add_fbx_skins(contents, sections)
    elif entry.name == "USD":
        _restore_usd_objects(contents, items)
    return contents


def empty_scene() -> Any:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    forget_freed_scene()
    return bpy.context.scene


def _read_stl(path: Path) -> Contents:
    """Blender's importer would drop the triangles that repeat or have no area."""
    points = np.fromfile(path, _STL_TRIANGLE, offset=_STL_HEADER_BYTES)["corners"].reshape(-1, 3)
    contents = Contents([Part(path.stem, "MESH", None, len(points), len(points) // 3)])
    contents.enclose(points, np.identity(4))
    return contents


def _add_fbx_skins(contents: Contents, sections: dict[bytes, Any]) -> None:
    """Of several rigs in one file, Blender's importer can leave one without its meshes."""
    entries = {entry.props[0]: entry.props for entry in sections[b"Objects"]}
    links = [link.props[1:3] for link in sections[b"Connections"]]
    meshes = {mesh for skin, mesh in links if entries[skin][2] == b"Skin"}
    skinned = {entries[model][1].partition(b"\0")[0].decode() for mesh, model in links if mesh in meshes}
    for part in contents.parts:
        part.is_skinned |= part.name in skinned


def _add_fbx_clips(contents: Contents, sections: dict[bytes, Any]) -> None:
    """Blender's importer would make an action for each object in each take, under another name."""
    for take in sections.get(b"Takes", ()):
        if take.id == b"Take":
            start, end = next(entry.props for entry in take.elems if entry.id == b"LocalTime")
            contents.clips[take.props[0].decode()] = (end - start) / _FBX_TICKS_PER_SECOND
    for part in contents.parts:  # A take samples every object.
        part.is_animated = bool(contents.clips)


def _restore_usd_objects(contents: Contents, items: list[Any]) -> None:
    """USD keeps an object as a transform with its data below. The importer makes two objects of some of these."""
    scene: Any = bpy.context.scene
    parts = {part.name: part for part in contents.parts}
    for item, part in zip(items, contents.parts, strict=True):
        owners = filter(None, (item, shape_keys_of(item)))
        is_cached = any("CACHE" in entry.type for entry in (*item.constraints, *item.modifiers))
        part.is_animated = is_cached or any(owner.animation_data and owner.animation_data.action for owner in owners)
    for part in contents.parts:
        # USD's names have no dots, so such an ending is the importer's way to tell data from its transform.
        if part.parent in parts and part.kind != "EMPTY" and _stem(part.name) == _stem(part.parent):
            parts[part.parent].absorb(parts.pop(part.name))
    for part in parts.values():
        part.name, part.parent = _stem(part.name), part.parent and _stem(part.parent)
    # The exporter adds a root and a folder of materials, which are no objects.
    kept = (part for part in parts.values() if part.parent or part.name != "root")
    contents.parts = [part for part in kept if part.name != "_materials"]
    if any(part.is_animated for part in contents.parts):
        contents.clips[_USD_CLIP] = (scene.frame_end - scene.frame_start) / frames_per_second()


def _stem(name: str) -> str:
    return name.partition(".")[0]
