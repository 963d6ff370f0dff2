"""The state of the open file at one moment. docs/safety.md says what is compared, and must stay in step with this.

Every datablock gets an outline. Detail, which is every property, costs about twenty times as much, so where a
file has many datablocks of a kind it is read only for those that the step comes near.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from . import step_marks
from .digest import checksum, custom_properties, fields, read_all
from .mesh_digest import mesh_fields

ALWAYS_DETAILED = 300  # A kind with no more datablocks than this is read in detail, all of it.
MAX_DETAILED_ON_TOUCH = 500
RENDER_IMAGES = ("RENDER_RESULT", "COMPOSITING")

# Undo leaves these alone, and Blender loads some of them by itself when a mode is entered.
_OUTSIDE_UNDO = ("window_managers", "screens", "workspaces", "brushes", "palettes", "paint_curves", "libraries")

# Read for all objects at once: the aspect that a report names, the numpy type and the length.
OBJECT_COLUMNS = {
    "location": ("location", "f4", 3),
    "rotation_euler": ("rotation", "f4", 3),
    "rotation_quaternion": ("rotation", "f4", 4),
    "rotation_mode": ("rotation", "i4", 1),
    "scale": ("scale", "f4", 3),
    "matrix_parent_inverse": ("parent", "f4", 16),
    "color": ("color", "f4", 4),
    "hide_viewport": ("visibility", "?", 1),
    "hide_render": ("visibility", "?", 1),
}
OBJECT_OUTLINE = ("name", "parent", "data", "modifiers", "constraints", "animation_data", "custom properties")
MESH_OUTLINE = ("name", "geometry", "materials")
# What the outline already shows, or what leads to nothing that could be changed.
_OBJECT_MEMBERS_IN_OUTLINE = frozenset(
    (
        *OBJECT_COLUMNS,
        *("name", "type", "parent", "data", "dimensions", "matrix_world", "bound_box", "children", "users_collection"),
        *("select_get", "select_set", "hide_get", "hide_set", "visible_get", "evaluated_get", "copy"),
    )
)
_SKIPPED_IN_OBJECT_DETAIL = frozenset((*OBJECT_COLUMNS, "mode", "active_material", "field", "collision"))


@functools.cache
def data_kinds() -> tuple[str, ...]:
    return tuple(
        prop.identifier
        for prop in bpy.types.BlendData.bl_rna.properties
        if prop.type == "COLLECTION" and prop.identifier not in (*_OUTSIDE_UNDO, "all_ids")
    )


def outline_names(kind: str) -> tuple[str, ...]:
    return {"objects": OBJECT_OUTLINE, "meshes": MESH_OUTLINE}.get(kind, ("name", "custom properties"))


def session_uids(items: Any) -> list[int]:
    """Identities that survive renaming and undo, which Python references do not."""
    uids: list[int] = read_all(items, "session_uid", "i4").ravel().tolist()
    return uids


def datablock_of(struct: Any) -> Any:
    """The datablock that owns `struct`.

    Plain `id_data` is not safe: in Blender 4.2, that of the context or a window can point to a freed scene.
    """
    if isinstance(struct, bpy.types.Window):
        return bpy.data.window_managers[0]
    return None if isinstance(struct, bpy.types.Context) else struct.id_data


class Snapshot:
    def __init__(self, like: "Snapshot | None" = None, and_like: "Snapshot | None" = None) -> None:
        """`like` and `and_like` are earlier snapshots. Whatever they read in detail, this one does too."""
        detailed = {uid for earlier in (like, and_like) if earlier for uid in earlier.details}
        self.step_marks = step_marks.in_file()
        self.outlines: dict[str, dict[int, tuple[Any, ...]]] = {}
        self.details: dict[int, dict[str, Any]] = {}
        self.is_complete = True
        # Called with each datablock whose detail `touch` reads later.
        self.on_touch: Callable[[Any], None] | None = None
        self._touched = 0
        self._weighted_meshes: set[int] = set()
        self._read_objects()
        for kind in data_kinds():
            items = getattr(bpy.data, kind)
            uids = session_uids(items)
            if kind != "objects":
                outline = _mesh_outline if kind == "meshes" else _plain_outline
                self.outlines[kind] = dict(zip(uids, map(outline, items), strict=True))
            in_full = len(uids) <= ALWAYS_DETAILED
            self.is_complete &= in_full
            if in_full or not detailed.isdisjoint(uids):
                for uid, item in zip(uids, items, strict=True):
                    if in_full or uid in detailed:
                        self._read_detail(item)

    def _read_objects(self) -> None:
        objects: Any = bpy.data.objects
        self.object_uids = session_uids(objects)
        self.columns = {name: read_all(objects, name, *column[1:]) for name, column in OBJECT_COLUMNS.items()}
        self.outlines["objects"] = dict(zip(self.object_uids, map(self._object_outline, objects), strict=True))
        owners: list[Any] = [*bpy.data.collections, *bpy.data.scenes]
        self.members = {
            owner.session_uid: frozenset(session_uids(getattr(owner, "collection", owner).objects)) for owner in owners
        }
        layer: Any = bpy.context.view_layer
        self.layer = (bpy.context.scene and bpy.context.scene.session_uid, layer.name)
        self.hidden = _hidden_objects(layer)
        active = layer.objects.active
        self.selection = (frozenset(session_uids(layer.objects.selected)), active and active.session_uid)

    def _object_outline(self, item: Any) -> tuple[Any, ...]:
        parent, data = item.parent, item.data
        if data and item.vertex_groups:
            self._weighted_meshes.add(data.session_uid)
        return (
            item.name,
            parent and parent.session_uid,
            data and data.session_uid,
            len(item.modifiers),
            len(item.constraints),
            item.animation_data is not None,
            custom_properties(item),
        )

    def _read_detail(self, item: Any) -> None:
        uid = item.session_uid
        # Linked data cannot be edited, and the images that renders fill have no settings.
        if item.library or (isinstance(item, bpy.types.Image) and item.type in RENDER_IMAGES):
            self.details[uid] = {}
        elif isinstance(item, bpy.types.Mesh):
            self.details[uid] = mesh_fields(item, with_weights=uid in self._weighted_meshes)
        elif isinstance(item, bpy.types.Object):
            self.details[uid] = fields(item, _SKIPPED_IN_OBJECT_DETAIL) | physics_fields(item)
        else:
            self.details[uid] = fields(item)

    def touch(self, struct: Any, member: str = "") -> None:
        """Reads the detail of the datablock that owns `struct`, which a step may be about to change."""
        if self.is_complete or self._touched >= MAX_DETAILED_ON_TOUCH:
            return
        item = datablock_of(struct)
        if item is None or (member in _OBJECT_MEMBERS_IN_OUTLINE and isinstance(struct, bpy.types.Object)):
            return
        if member == "vertex_groups" and isinstance(struct, bpy.types.Object) and struct.data:
            self.touch(struct.data)  # The weights are kept in the mesh.
        uid = item.session_uid
        if uid not in self.details and any(uid in outlines for outlines in self.outlines.values()):
            self._touched += 1
            self._read_detail(item)
            if self.on_touch:
                self.on_touch(item)

    def touch_objects(self, objects: Iterable[Any]) -> None:
        """Touches objects with their data, as an operator or a tool is about to."""
        for item in () if self.is_complete else objects:
            if self._touched >= MAX_DETAILED_ON_TOUCH:
                return
            for owned in filter(None, (item, item.data)):
                self.touch(owned)


def _hidden_objects(layer: Any) -> frozenset[int]:
    # Asking each object is slow, and none that is visible can be hidden.
    visible = bpy.context.visible_objects or []
    doubtful = set(layer.objects).difference(visible) if len(visible) != len(layer.objects) else ()
    return frozenset(item.session_uid for item in doubtful if item and item.hide_get())


def physics_fields(item: Any) -> dict[str, Any]:
    # Blender makes these two on demand, so an unused one counts as absent.
    field = item.field and item.field.type != "NONE" and fields(item.field)
    collision = item.collision and item.collision.use and fields(item.collision)
    return {"field": field or None, "collision": collision or None}


def _mesh_outline(mesh: Any) -> tuple[Any, ...]:
    if mesh.is_editmode:  # Its attributes read as empty, and this way is slower.
        return (mesh.name, checksum(mesh.vertices, "co", "f4", 3), len(mesh.materials))
    positions = mesh.attributes.get("position")
    return (mesh.name, positions and checksum(positions.data, "vector", "f4", 3), len(mesh.materials))


def _plain_outline(item: Any) -> tuple[Any, ...]:
    return (item.name, custom_properties(item))


def rows_that_differ(first: NDArray[Any], second: NDArray[Any]) -> list[int]:
    # Compared as bytes, so that NaN equals itself.
    rows: list[int] = np.flatnonzero((first.view("u1") != second.view("u1")).any(axis=1)).tolist()
    return rows
