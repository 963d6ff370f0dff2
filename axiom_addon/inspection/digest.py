"""Turns a piece of Blender data into a comparable value, property by property, where no saved file can stand for it."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import bpy
import numpy as np

from . import step_marks
from .arrays import read_all

NUMPY_TYPES = {"BOOLEAN": "?", "INT": "i4", "FLOAT": "f4", "ENUM": "i4"}

# Interface state, values derived from others, and data that has a reader of its own.
_IGNORED_WORDS = """rna_type name_full tag is_runtime_data use_extra_user original preview library_weak_reference
    override_library pixels packed_file packed_files render_slots depsgraph cursor id_data select select_head
    select_tail select_control_point select_left_handle select_right_handle show_expanded is_active is_valid
    matrix_world matrix_local matrix_basis dimensions texspace_location texspace_size node_warnings panels
    internal_links children_recursive all_objects users_collection particles point_caches frame_float
    frame_current_final edit_bones location_absolute current_line current_line_index current_character
    select_end_line select_end_line_index select_end_character paint_active_slot texture_paint_images
    texture_paint_slots keying_sets_all sequences_all strips_all curve_frame_range frame_range is_modified
    motion_path loop_triangles loop_triangle_polygons filepath_raw"""
_IGNORED = frozenset(_IGNORED_WORDS.split())

# For types that have many properties and many instances, or mostly evaluated results: the only properties to read.
_ONLY = {
    "NodeSocket": ("identifier", "default_value"),
    "NodeLink": ("from_node", "from_socket", "to_node", "to_socket", "is_muted"),
    "LayerCollection": ("name", "exclude", "hide_viewport", "holdout", "indirect_only", "children"),
    "VertexGroup": ("name", "lock_weight"),
}
_IGNORED_BY_TYPE = {
    "PoseBone": ("matrix", "head", "tail"),
    "Scene": ("objects", "tool_settings"),
    "ViewLayer": ("objects",),
    "Collection": ("objects", "collection_objects"),
    "ShapeKey": ("points",),
    "ParticleSettings": ("trail_count",),  # It starts at 0, which undo turns into 1.
    # Reading these loads the image's file.
    "Image": ("resolution", "file_format", "tiles", "use_half_precision"),
    # Reading these starts the GPU's drivers, or prints a warning.
    "CompositorNodeImage": ("layer", "view"),
    "CyclesRenderSettings": ("denoiser", "preview_denoiser"),
    "ImageFormatSettings": ("linear_colorspace_settings",),
    "FFmpegSettings": ("ffmpeg_preset",),
    "View3DShading": ("wireframe_color_type",),
    "Camera": ("angle", "angle_x", "angle_y"),
}
# Read-only properties that are read all the same, since a script can change them indirectly.
_READ_ANYWAY = {"Bone": ("matrix_local", "tail_local")}
# A pointer to one of these is a link, and the thing itself is read where it is owned.
_LINKED_TYPES = ("Bone", "PoseBone", "Node", "NodeSocket", "ActionGroup", "ActionSlot", "BoneCollection", "ShapeKey")
_LINK_NAMES = ("parent", "child", "layer", "strip", "next", "previous", "paired_output")
# These types are made anew for each node group, under the same name.
_CHANGING_TYPES = ("GeometryNodesInterface", "GeometryNodesModifierInterface")
_MIN_BULK_ITEMS = 8


@dataclass
class Plan:
    """How to read one type."""

    values: list[str] = field(default_factory=list)
    arrays: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    owned: list[str] = field(default_factory=list)
    collections: list[str] = field(default_factory=list)
    # (name, numpy type, length) when a whole collection of this type can be read in a few calls.
    bulk: list[tuple[str, str, int]] | None = None
    has_custom_properties: bool = False


_plans: dict[tuple[type, int], Plan] = {}
_identities: list[Callable[[Any], Any]] = [attrgetter("session_uid")]


@contextmanager
def datablocks_known_by(identity: Callable[[Any], Any]) -> Iterator[None]:
    """Sets how a digest identifies the datablocks that it points to.

    The default is the session_uid, which lasts only until the file is closed.
    """
    _identities.append(identity)
    try:
        yield
    finally:
        _identities.pop()


def _lineage(rna: Any) -> list[str]:
    return [rna.identifier, *_lineage(rna.base)] if rna else []


def plan_for(struct: Any) -> Plan:
    rna = struct.bl_rna
    # Add-ons can add properties to these at any time.
    key = (type(struct), len(rna.properties) if isinstance(struct, bpy.types.ID | bpy.types.PropertyGroup) else 0)
    if key not in _plans:
        plan = _make_plan(struct)
        if rna.identifier.startswith(_CHANGING_TYPES):
            return plan
        _plans[key] = plan
    return _plans[key]


def _make_plan(struct: Any) -> Plan:
    lineage = _lineage(struct.bl_rna)

    def listed(table: Mapping[str, tuple[str, ...]]) -> set[str]:
        return {name for base in lineage for name in table.get(base, ())}

    only, ignored, anyway = listed(_ONLY), _IGNORED | listed(_IGNORED_BY_TYPE), listed(_READ_ANYWAY)
    plan = Plan(has_custom_properties=bool({"ID", "PoseBone", "Bone", "NodesModifier", "ViewLayer"} & set(lineage)))
    bulk = []
    for prop in struct.bl_rna.properties:
        name = prop.identifier
        if only and name not in only:
            continue
        if name in ignored or name.startswith("bl_") or getattr(prop, "is_deprecated", False):
            continue
        if prop.type == "POINTER":
            target = _lineage(prop.fixed_type)
            is_link = not prop.is_readonly or name in _LINK_NAMES or any(base in _LINKED_TYPES for base in target)
            if "ID" in target or not name.startswith("active"):
                (plan.links if is_link and "ID" not in target else plan.owned).append(name)
        elif prop.type == "COLLECTION":
            is_link = name in ("children", "bones", "channels", "collections") and "ID" not in lineage
            if not is_link or lineage[0] in ("LayerCollection", "Pose"):
                plan.collections.append(name)
        elif (not prop.is_readonly or name in only or name in anyway) and not name.startswith("active_"):
            is_array = getattr(prop, "is_array", False)
            (plan.arrays if is_array else plan.values).append(name)
            if prop.type in NUMPY_TYPES and not getattr(prop, "is_enum_flag", False):
                bulk.append((name, NUMPY_TYPES[prop.type], prop.array_length if is_array else 1))
    is_flat = len(bulk) == len(plan.values) + len(plan.arrays) and not (plan.links or plan.owned)
    is_point = lineage[0].endswith(("Point", "Value", "Keyframe"))
    plan.bulk = bulk if is_flat and is_point and all(length for _, _, length in bulk) else None
    return plan


def property_names(struct: Any) -> tuple[list[str], list[str]]:
    """The properties that are safe to read: those that hold values, and those that point to a datablock or a part."""
    plan = plan_for(struct)
    return plan.values + plan.arrays, plan.owned


def checksum(items: Any, name: str, numpy_type: str, length: int = 1) -> int:
    return zlib.crc32(read_all(items, name, numpy_type, length).data)


def custom_properties(struct: Any) -> str:
    try:
        items = struct.items()
    except TypeError:  # This version keeps none on this type.
        return ""
    # Blender 4 lists add-ons' own properties here too, and only once they have been read.
    own = [item for item in items if item[0] not in struct.bl_rna.properties and item[0] != step_marks.PROPERTY]
    return repr([(key, plain_value(value)) for key, value in own])


def plain_value(value: Any) -> Any:
    if isinstance(value, bpy.types.ID):
        return _identities[-1](value)
    if hasattr(value, "to_dict"):
        return {key: plain_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain_value(item) for item in value]
    return value.to_list() if hasattr(value, "to_list") else value


def fields(struct: Any, skip: frozenset[str] = frozenset(), seen: set[Any] | None = None) -> dict[str, Any]:
    """A comparable value for each property of `struct`, following all that it owns."""
    seen = {(type(struct), struct.as_pointer())} if seen is None else seen
    plan = plan_for(struct)
    found: dict[str, Any] = {}
    for name in plan.values:
        if name not in skip:
            value = getattr(struct, name, None)
            found[name] = value if value == value else "nan"  # NaN would count as a change for ever.
    for name in plan.arrays:
        if name not in skip:
            found[name] = np.array(getattr(struct, name, ()), "f8").tobytes()
    for name in plan.links:
        if name not in skip:
            target = getattr(struct, name, None)
            found[name] = target and (getattr(target, "identifier", None) or getattr(target, "name", True))
    for name in plan.owned:
        if name not in skip:
            found[name] = _digest(getattr(struct, name, None), seen)
    for name in plan.collections:
        if name not in skip:
            found[name] = digest_collection(getattr(struct, name, ()), seen)
    if plan.has_custom_properties:
        found["custom properties"] = custom_properties(struct)
    return found


def _digest(struct: Any, seen: set[Any]) -> Any:
    if struct is None:
        return None
    if isinstance(struct, bpy.types.ID) and not struct.is_embedded_data:
        return _identities[-1](struct)
    if (identity := (type(struct), struct.as_pointer())) in seen and identity[1]:
        return True
    seen.add(identity)
    return (type(struct).__name__, *fields(struct, seen=seen).values())


def digest_collection(items: Any, seen: set[Any]) -> Any:
    if not items:
        return ()
    if len(items) >= _MIN_BULK_ITEMS and items[0] is not None and (bulk := plan_for(items[0]).bulk):
        return (len(items), *(checksum(items, *column) for column in bulk))
    return tuple(_digest(item, seen) for item in items)
