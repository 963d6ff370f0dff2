"""Exactly which values differ between two snapshots, each under the name that an artist knows it by."""

from . import build_marks, step_marks
from .blend import dna
from .blend.comparison import differ_only_in_noise, differing
from .datablocks import KINDS_OUTSIDE_UNDO, animated_uids, type_of_kind
from .snapshot import Snapshot

# A datablock's `session_uid`, an aspect such as "location", and then the keys that lead to one of its values.
# The uid alone means that the datablock was added or removed.
Path = dna.Path
SELECTION = "selection"
BUILD = "build"
RELINK_PROPERTY = "axiom_relink"
# Undo leaves these aspects of a scene alone.
_ASPECTS_OUTSIDE_UNDO = ("tool_settings", "cursor")
_OTHER = "settings"

# For each kind of datablock, and under "" for all: each aspect, with the fields in the file that make it up.
# Any other field is an aspect of its own if Python has a property of its name.
_ASPECTS = {
    "": {"animation": "adt", "nodes": "nodetree", "materials": "mat matbits totcol", "shape_keys": "key"},
    "objects": {
        "location": "loc",
        "rotation": "rot quat rotAxis rotAngle rotmode",
        "scale": "size",
        "delta_location": "dloc",
        "delta_rotation": "drot dquat drotAxis drotAngle",
        "delta_scale": "dscale dsize",
        "parent": "parent parentinv partype par1 par2 par3 parsubstr",
        "color": "col",
        "visibility": "restrictflag",
        "display": "dt dtx boundtype empty_drawtype empty_drawsize",
        "locks": "protectflag",
        "instancing": "dup_group transflag dupfacesca",
        "modifiers": "greasepencil_modifiers",
        "particle_systems": "particlesystem",
        "physics": "pd soft rigidbody_object rigidbody_constraint",
        "pass_index": "index",
    },
    "meshes": {
        "geometry": "totvert totedge totpoly totloop poly_offset_indices attribute_storage vdata edata pdata ldata",
        "vertex_groups": "vertex_group_names",
    },
    "curves": {"splines": "nurb", "body": "str strinfo len len_wchar", "extrude": "ext1", "bevel_depth": "ext2"},
    "hair_curves": {"geometry": "geometry"},
    "armatures": {"bones": "bonebase"},
    "lattices": {"points": "def"},
    "metaballs": {"elements": "elems"},
    "grease_pencils": {"strokes": "drawing_array drawing_array_size layers", "layers": "root_group_ptr"},
    "shape_keys": {"key_blocks": "block refkey totkey uidgen"},
    "lights": {"color": "r g b", "energy": "energy_new", "spot_size": "spotsize", "size": "area_size area_sizey"},
    "cameras": {
        "clip_start": "clipsta",
        "clip_end": "clipend",
        "shift": "shiftx shifty",
        "sensor": "sensor_x sensor_y",
    },
    "materials": {"diffuse_color": "r g b a"},
    "worlds": {"color": "horr horg horb"},
    "node_groups": {"nodes": "links", "interface": "tree_interface inputs outputs"},
    "actions": {"keyframes": "curves groups layer_array layer_array_num strip_keyframe_data_array"},
    "images": {"filepath": "name", "packed_file": "packedfile packedfiles", "size": "gen_x gen_y tiles"},
    "texts": {"lines": "flags"},
    "scenes": {
        "render": "r",
        "tool_settings": "toolsettings",
        "unit_settings": "unit",
        "collection": "master_collection",
        "timeline_markers": "markers",
        "gravity": "physics_settings",
        "sequence_editor": "ed",
    },
}
_ASPECT_OF = {
    (kind, field): aspect
    for kind, aspects in _ASPECTS.items()
    for aspect, fields in aspects.items()
    for field in fields.split()
}
# A scene keeps these among its render settings.
_FRAMES = {"cfra": "frame_current", "subframe": "frame_subframe", "sfra": "frame_start", "efra": "frame_end"}


def differences(before: Snapshot, after: Snapshot, among: set[int] | None = None) -> set[Path]:
    """With `among`, only those datablocks are looked into."""
    return without_echoes(all_differences(before, after, among))


def without_echoes(paths: set[Path]) -> set[Path]:
    """An object that came or went did so in its collections and view layers too."""
    return {path for path in paths if len(path) == 1 or path[:1] not in paths}


def all_differences(before: Snapshot, after: Snapshot, among: set[int] | None = None) -> set[Path]:
    paths: set[Path] = set()
    states = after.datablocks
    suspects = {uid for uid, state in before.datablocks.items() if states.get(uid, state) is not state}
    suspects &= suspects if among is None else among
    keeps_addresses = bool(suspects) and not after.at_reused_addresses(before)
    for kind, old in before.names.items():
        new = after.names[kind]
        if old.keys() != new.keys():
            paths |= {(uid,) for uid in old.keys() ^ new.keys() if not _is_blenders_own(kind, uid, before, after)}
        for uid in suspects & old.keys():
            first, second = before.datablocks[uid], states[uid]
            if not (keeps_addresses and differ_only_in_noise(first.stored, second.stored)):
                paths.update(filter(None, (_named(kind, uid, path) for path in differing(first.values, second.values))))
    return paths


def holder_of(path: Path) -> int:
    """The datablock whose bytes hold the value. Where an object is and whether it shows are not in the object."""
    is_elsewhere = len(path) > 2 and path[1] in ("collections", "visibility", SELECTION) and type(path[2]) is int
    return int(path[2] if is_elsewhere else path[0])


def _is_blenders_own(kind: str, uid: int, before: Snapshot, after: Snapshot) -> bool:
    """Blender links its own brushes into a file when a mode needs them."""
    if kind == "libraries":  # A library comes and goes with what is linked from it.
        return uid in after.names[kind]
    return kind in KINDS_OUTSIDE_UNDO and (uid in before.linked or uid in after.linked)


def _named(kind: str, uid: int, path: Path) -> Path | None:
    match path:
        case ("id", "properties", "data", "group", name, *_) if name in (step_marks.PROPERTY, RELINK_PROPERTY):
            return None
        # Where an object is and whether it shows are stored with the collection and the view layer.
        case ("gobject", int(member), *rest) | ("master_collection", "gobject", int(member), *rest):
            return (member, "collections", uid, *rest)
        case ("view_layers", layer, "object_bases", member, *rest):
            aspect = SELECTION if dna.SELECTION in rest else "visibility"
            return (member, aspect, uid, layer) if "flag" in rest else None
    return (uid, SELECTION if dna.SELECTION in path else _aspect(kind, path), *path)


def _aspect(kind: str, path: Path) -> str:
    properties = type_of_kind(kind).properties
    match path:
        case ("id", "properties" | "system_properties", "data", "group", str(name), *_) if name in properties:
            return name  # An add-on's settings, such as those of Cycles.
        case ("id", "properties", "data", "group", build_marks.PROPERTY, *_):
            return BUILD
        case ("id", field, *_):
            return {"name": "name", "flag": "use_fake_user"}.get(field) or field.replace("prop", "custom prop")
        case ("r", field, *_) if field in _FRAMES:
            return _FRAMES[field]
        case ("vdata", "layers", "", *_):  # The only layer without a name.
            return "weights"
    field = path[0]
    return _ASPECT_OF.get((kind, field)) or _ASPECT_OF.get(("", field)) or (field if field in properties else _OTHER)


def is_undoable(path: Path, before: Snapshot, after: Snapshot) -> bool:
    kind = after.kind_of(path[0]) or before.kind_of(path[0])
    return kind not in KINDS_OUTSIDE_UNDO and not (kind == "scenes" and path[1:2] and path[1] in _ASPECTS_OUTSIDE_UNDO)


def edits(before: Snapshot, after: Snapshot) -> set[Path]:
    """The differences that undo covers. Working in Blender changes the others all the time."""
    return {path for path in differences(before, after) if is_undoable(path, before, after)}


def work_between(before: Snapshot, after: Snapshot) -> set[Path]:
    """The edits, without those from selecting, or from going to another frame, which changes all that is animated."""
    paths = {path for path in edits(before, after) if path[1:2] != (SELECTION,)}
    if played := {path for path in paths if path[1:2] in (("frame_current",), ("frame_subframe",))}:
        animated = animated_uids()
        played |= {path for path in paths if path[0] in animated and path[1:2] not in ((), ("name",))}
    return paths - played


def overlap(first: set[Path], second: set[Path]) -> set[int]:
    """The datablocks in which the two sets touch the same value, or one touches a part of the other's."""
    return {path[0] for path in touching(first, second)}


def touching(paths: set[Path], others: set[Path]) -> set[Path]:
    """The paths that are one of the others, or lead to a part of one, or have one as a part."""
    starts = {other[:length] for other in others for length in range(1, len(other) + 1)}
    return {path for path in paths if path in starts or any(path[:length] in others for length in range(1, len(path)))}
