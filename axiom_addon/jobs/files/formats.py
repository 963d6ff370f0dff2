"""The formats, and what each can hold."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import bpy

from ....core.errors import AxiomError
from ...inspection.context import forget_freed_scene

Unit = Literal["MM", "CM", "M", "INCH"]
METRES_IN = {"MM": 0.001, "CM": 0.01, "M": 1.0, "INCH": 0.0254}


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    importer: str
    exporter: str
    holds: str
    # The usual unit of a format that states none. These formats hold only static meshes.
    usual_unit: Unit | None = None
    # What it has no way to store, in the words of a result's `left_out`.
    lacks: tuple[str, ...] = ()


_STATIC = ("rigs", "skin weights", "shape keys", "clips", "cameras", "lights", "empties")
_NO_MATERIALS = (*_STATIC, "materials", "textures")
_BARE = (*_NO_MATERIALS, "UV maps", "vertex colours")

FORMATS = (
    Format("glTF", (".glb", ".gltf"), "import_scene.gltf", "export_scene.gltf", "image textures, rigs and animation"),
    Format("OBJ", (".obj",), "wm.obj_import", "wm.obj_export", "meshes with UVs and simple materials", "M", _STATIC),
    Format("STL", (".stl",), "wm.stl_import", "wm.stl_export", "bare triangles, for 3D printing", "MM", _BARE),
    Format(
        "PLY",
        (".ply",),
        "wm.ply_import",
        "wm.ply_export",
        "one mesh or point cloud with vertex colours",
        "M",
        _NO_MATERIALS,
    ),
    Format("FBX", (".fbx",), "import_scene.fbx", "export_scene.fbx", "image textures, rigs and animation"),
    Format("USD", (".usdz", ".usd", ".usda", ".usdc"), "wm.usd_import", "wm.usd_export", "whole scenes"),
    Format("Blender", (".blend",), "wm.append", "", "everything; save_file writes it"),
)


def operator(name: str) -> Any:
    """An importer or an exporter, safe to call."""
    forget_freed_scene()
    group, _, member = name.partition(".")
    return getattr(getattr(bpy.ops, group), member)


def is_built_in(entry: Format) -> bool:
    options: Any = bpy.app.build_options
    flag = {"OBJ": "io_wavefront_obj", "STL": "io_stl", "PLY": "io_ply", "USD": "usd"}.get(entry.name)
    return not flag or bool(getattr(options, flag))


def format_of(path: str) -> Format:
    suffix = Path(path).suffix.lower()
    if not (found := next((entry for entry in FORMATS if suffix in entry.suffixes), None)):
        known = ", ".join(suffix for entry in FORMATS if is_built_in(entry) for suffix in entry.suffixes)
        raise AxiomError(f"The ending of {path[-100:]!r} names no format that Axiom knows. It knows {known}.")
    if not is_built_in(found):
        raise AxiomError(f"This Blender was built without {found.name}. Use glTF instead.")
    return found


def scale_all(items: list[Any], factor: float, name: str) -> Any:
    """Parents the objects to a new, scaled empty, and returns it. Animation would override their own scale."""
    scene: Any = bpy.context.scene
    scene.collection.objects.link(root := bpy.data.objects.new(name, None))
    root.scale = (factor,) * 3
    for item in (item for item in items if not item.parent):
        item.parent = root
    return root
