"""Naming and describing what a step made, in a way that is the same whenever the step runs."""

import zlib
from collections import Counter
from collections.abc import Callable, Container
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.names import stem
from ...storage.builds import Part
from ..inspection import build_marks
from ..inspection.datablocks import data_kinds, found_by_uid, kind_of, session_uids
from ..inspection.snapshot import Snapshot
from ..merging.properties import Custom, Reader, Table, prints_of

SHAPE_KEYS, WEIGHTS = ("shape_keys",), ("weights",)
# placing.py sees to these.
_PLACEMENT_WORDS = """location rotation_euler rotation_quaternion rotation_axis_angle scale matrix_parent_inverse parent
    delta_location delta_rotation_euler delta_rotation_quaternion delta_scale"""
_PLACEMENT = frozenset(_PLACEMENT_WORDS.split())
_NEVER_COMPARED = ("name", Custom(build_marks.PROPERTY))
_NEVER_PARTS = ("scenes", "texts", "shape_keys", "worlds", "fonts")


def is_object_key(key: str) -> bool:
    return key.startswith("objects/") and not key.endswith("/data")


def kin_of(key: str) -> str:
    """The same for all the legs of a table."""
    return key.rpartition("/")[0]


def outside_key(item: Any) -> str:
    """What stands for a datablock that is not a part."""
    return f"{kind_of(item)}:{item.name_full}"


def new_datablocks(before: Snapshot, kind: str) -> list[Any]:
    """In the order in which they were made."""
    uids = set(session_uids(getattr(bpy.data, kind))) - before.names[kind].keys()
    return sorted((item for item in found_by_uid(kind, uids) if not item.library), key=lambda item: item.session_uid)


def keyed_parts(objects: list[Any], before: Snapshot) -> dict[str, Any]:
    """These new objects, and the other new datablocks that are in use."""
    others = {kind: new_datablocks(before, kind) for kind in data_kinds() if kind not in (*_NEVER_PARTS, "objects")}
    unkeyed = {item: kind for kind, items in others.items() for item in items if item.users}
    parts: dict[str, Any] = {}
    counts: Counter[str] = Counter()

    def add(item: Any, kin: str) -> str:
        counts[kin] += 1
        parts[key := f"{kin}/{counts[kin]}"] = item
        return key

    for item in objects:
        key = add(item, f"objects/{stem(item.name)}/{item.type}")
        if unkeyed.pop(item.data, None):
            parts[f"{key}/data"] = item.data
    for item, kind in unkeyed.items():
        add(item, f"{kind}/{stem(item.name)}")
    return parts


def name_in(key: str) -> tuple[str, str]:
    """The kind of a part that is not an object's data, and its name without any number."""
    kind, _, rest = key.partition("/")
    return kind, rest.rsplit("/", 2 if kind == "objects" else 1)[0]


class PartReader(Reader):
    """Reads what a rebuild compares."""

    @cached_property
    def _weighted(self) -> set[Any]:
        """Reading the weights of any other mesh would give it an empty layer of them."""
        return {item.data for item in bpy.data.objects if item.vertex_groups}

    def read(self, item: Any) -> Table:
        ignored = _PLACEMENT if isinstance(item, bpy.types.Object) else ()
        if isinstance(item, bpy.types.Collection):  # What is in it is the artist's affair.
            return {}
        table = {p: v for p, v in super().read(item).items() if p[0] not in _NEVER_COMPARED and p[0] not in ignored}
        if keys := getattr(item, "shape_keys", None):
            table[SHAPE_KEYS] = sum(prints_of(self.read(keys)))
        if isinstance(item, bpy.types.Mesh) and item in self._weighted and (weights := _weights_of(item)):
            table[WEIGHTS] = weights
        return table


def _weights_of(mesh: Any) -> int:
    """Slow, since weights can be read only a vertex at a time. But a sample would miss a few pinned vertices."""
    weights = [(vertex.index, entry.group, entry.weight) for vertex in mesh.vertices for entry in vertex.groups]
    return zlib.crc32(repr(weights).encode()) if weights else 0


def own_matrix(item: Any, is_part: Callable[[Any], bool]) -> Any:
    """Where the object is among the parts. A parent that is not one moves it all the same before and after."""
    matrix = item.matrix_basis.copy()
    while item.parent and item.parent_type == "OBJECT" and is_part(item.parent):
        matrix, item = item.parent.matrix_basis @ item.matrix_parent_inverse @ matrix, item.parent
    return matrix


def matrix_of(part: Part) -> Any:
    return Matrix(np.reshape(part.matrix, (4, 4)).tolist())


def box_of(item: Any) -> list[float]:
    vertices = item.data.vertices if item.type == "MESH" else ()
    points = np.zeros((max(len(vertices), 1), 3), "f4")
    if vertices:
        item.data.attributes["position"].data.foreach_get("vector", points.ravel())
    return _numbers([points.min(axis=0), points.max(axis=0)])


def _numbers(values: Any) -> list[float]:
    return [float(f"{number:.9g}") for number in np.nan_to_num(np.array(values, "f8")).ravel()]


def described(item: Any, table: Table, keys: dict[Any, str]) -> Part:
    """`keys` has the key of each part."""
    if not isinstance(item, bpy.types.Object):
        return Part(prints_of(table))
    return Part(prints_of(table), *shape_of(item, keys), keys.get(item.parent, ""), keys.get(item.data, ""))


def shape_of(item: Any, parts: Container[Any]) -> tuple[list[float], list[float], int]:
    """An object's matrix, box and number of vertices. No more, since Blender orders a sphere's faces anew each time."""
    count = len(item.data.vertices) if item.type == "MESH" else 0
    return _numbers(own_matrix(item, parts.__contains__)), box_of(item), count


def has_shapes(parts: dict[str, Part], shapes: dict[str, Any]) -> bool:
    """`shapes` has `shape_of` each object by its key."""
    return set(filter(is_object_key, parts)) == shapes.keys() and all(
        parts[key].vertices == count and np.allclose(parts[key].matrix + parts[key].box, matrix + box, atol=1e-5)
        for key, (matrix, box, count) in shapes.items()
    )


def describe_all(parts: dict[str, Any]) -> dict[str, Part]:
    keys = {item: key for key, item in parts.items()}
    reader = PartReader(lambda item: keys.get(item) or outside_key(item))
    return {key: described(item, reader.read(item), keys) for key, item in parts.items()}
