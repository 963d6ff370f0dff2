"""What a scene or a file holds, in terms that let the two be compared."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ....core.report import Json
from ...inspection.arrays import box_around, read_all
from ...inspection.description import MAX_NAMES
from ...inspection.space import rounded
from .textures import images_of, is_available

_MAX_CLIPS = 50


@dataclass
class Part:
    """One object, with whatever it instances."""

    name: str
    # Blender's type of object.
    kind: str
    parent: str | None = None
    vertices: int = 0
    triangles: int = 0
    uv_maps: int = 0
    color_layers: int = 0
    bones: int = 0
    shape_keys: list[str] = field(default_factory=list)
    is_skinned: bool = False
    is_animated: bool = False

    def absorb(self, other: "Part") -> None:
        """Counts another part as a piece of this one."""
        self.kind = other.kind if self.kind == "EMPTY" else self.kind
        self.vertices += other.vertices
        self.triangles += other.triangles
        self.uv_maps, self.color_layers = max(self.uv_maps, other.uv_maps), max(self.color_layers, other.color_layers)
        self.shape_keys = self.shape_keys or other.shape_keys
        self.is_skinned |= other.is_skinned
        self.is_animated |= other.is_animated


@dataclass
class Contents:
    parts: list[Part] = field(default_factory=list)
    materials: list[str] = field(default_factory=list)
    textures: list[str] = field(default_factory=list)
    # Each clip's length in seconds.
    clips: dict[str, float] = field(default_factory=dict)
    # For each clip that was played from the file: how far, in metres, its bounds were from those in the scene.
    clip_differences: dict[str, float] = field(default_factory=dict)
    # The two corners of each mesh's box in the world, with Z up.
    corners: list[Any] = field(default_factory=list)
    # Whether skinned meshes were measured in the rest pose.
    is_at_rest: bool = False

    @property
    def triangles(self) -> int:
        return sum(part.triangles for part in self.parts)

    @property
    def size(self) -> Any:
        return np.ptp(self.corners, axis=0) if self.corners else np.zeros(3)

    def enclose(self, points: Any, matrix: Any) -> None:
        if len(points):
            placed = matrix[:3, :3] @ points.T
            self.corners += [placed.min(axis=1) + matrix[:3, 3], placed.max(axis=1) + matrix[:3, 3]]

    def to_json(self, metres: float) -> Json:
        """`metres` is the length of the file's unit."""
        differences, (low, high) = self.clip_differences.values(), box_around(np.array(self.corners or [np.zeros(3)]))
        replayed = {"count": len(differences), "most_metres_from_the_scene": round(max(differences, default=0), 4)}
        rigged = {
            "bones": sum(part.bones for part in self.parts),
            "dimensions_of": "the rest pose" if self.is_at_rest else "a pose",
        }
        return {
            "objects": listed([part.name for part in self.parts]),
            "vertices": sum(part.vertices for part in self.parts),
            "triangles": self.triangles,
            "materials": listed(self.materials),
            "textures": listed(self.textures),
            "skins": listed([part.name for part in self.parts if part.kind == "ARMATURE"]),
            "shape_keys": listed([name for part in self.parts for name in part.shape_keys]),
            "clips": listed_clips(self.clips) | ({"replayed": replayed} if differences else {}),
            "dimensions": rounded(self.size, metres),
            "bounds": {"min": rounded(low, metres), "max": rounded(high, metres)},
            **(rigged if rigged["bones"] else {}),
        }


def listed(names: Collection[str], limit: int = MAX_NAMES) -> Json:
    return {"count": len(names), "names": list(dict.fromkeys(names))[:limit]}


def listed_clips(clips: dict[str, float]) -> Json:
    return {"count": len(clips), "seconds": {name: round(clips[name], 3) for name in list(clips)[:_MAX_CLIPS]}}


def drawn(items: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """Yields all that these objects draw, each with the object that it comes from. An instance lasts one turn."""
    wanted = set(items)
    graph: Any = bpy.context.evaluated_depsgraph_get()
    for instance in graph.object_instances:
        owner = (instance.parent if instance.is_instance else instance.object).original
        if owner in wanted and (instance.is_instance or instance.show_self):
            yield owner, instance


def rigs_of(item: Any) -> list[Any]:
    """The armatures that deform the object."""
    return [entry.object for entry in item.modifiers if entry.type == "ARMATURE" and entry.object]


def cutters_of(item: Any) -> Iterator[Any]:
    for entry in (entry for entry in item.modifiers if entry.type == "BOOLEAN"):
        if entry.operand_type == "OBJECT":
            yield entry.object
        elif entry.collection:
            yield from entry.collection.all_objects


def is_outline(item: Any) -> bool:
    return item.display_type in ("WIRE", "BOUNDS")


def shape_keys_of(item: Any) -> Any:
    return getattr(item.data, "shape_keys", None)


def survey(items: list[Any]) -> Contents:
    """Measures objects of the open scene."""
    parts = {item: Part(item.name, item.type, item.parent and item.parent.name) for item in items}
    for item, part in parts.items():
        part.is_skinned, part.bones = bool(rigs_of(item)), len(getattr(item.data, "bones", ()))
        part.shape_keys = keys.key_blocks.keys()[1:] if (keys := shape_keys_of(item)) else []
    contents = Contents(list(parts.values()))
    materials = set()
    measured: dict[int, tuple[Part, Any, Any]] = {}
    for owner, instance in drawn(items):
        if instance.object.type != "MESH":
            continue
        mesh, slots = instance.object.data, instance.object.material_slots
        if mesh.as_pointer() not in measured:
            measured[mesh.as_pointer()] = _measure(mesh)
        piece, points, used_slots = measured[mesh.as_pointer()]
        parts[owner].absorb(piece)
        contents.enclose(points, np.array(instance.matrix_world))
        used = (slots[min(number, len(slots) - 1)].material for number in used_slots if slots)
        materials |= {material.original for material in used if material}
    contents.materials = sorted(material.name for material in materials)
    images = {image for material in materials for image in images_of(material)}
    contents.textures = sorted(image.name for image in images if is_available(image))
    return contents


def _measure(mesh: Any) -> tuple[Part, Any, list[int]]:
    """A mesh's counts, the positions of its vertices, and the material slots that its faces use."""
    triangles = len(mesh.loops) - 2 * len(mesh.polygons)
    piece = Part("", "MESH", None, len(mesh.vertices), triangles, len(mesh.uv_layers), len(mesh.color_attributes))
    slots = np.unique(read_all(mesh.polygons, "material_index", "i4")).tolist()
    return piece, read_all(mesh.vertices, "co", "f4", 3), slots


def match_names(wanted: Iterable[str], found: Iterable[str]) -> dict[str, str]:
    """Pairs names in the scene with names in a file, where formats replace spaces, dots and letters outside ASCII."""
    wanted, found = list(wanted), dict.fromkeys(found)
    pairs = {name: name for name in wanted if name in found}
    for replaced in (r"[\W_]", r"[^a-zA-Z0-9]"):
        taken, free = set(pairs.values()), defaultdict(list)
        for name in reversed([name for name in found if name not in taken]):
            free[re.sub(replaced, "", name)].append(name)
        for name in wanted:
            if name not in pairs and (alike := free[re.sub(replaced, "", name)]):
                pairs[name] = alike.pop()
    return pairs
