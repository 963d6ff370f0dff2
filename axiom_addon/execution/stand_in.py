"""In the second Blender: notices when a step relies on something that a copy of the file cannot stand in for.

The rehearsal then goes on, since it still shows a crash or a hang. But its errors and its answers may be false, so the
step runs in the artist's Blender whatever they are.
"""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
from mathutils import Color, Euler, Quaternion, Vector

from ...core.report import Json
from ...safety.policy import Stopped
from ..inspection.context import window_manager
from ..inspection.datablocks import RENDER_IMAGES, animated_uids
from ..inspection.differences import SELECTION, differences
from ..inspection.operators import operator_rna
from ..inspection.snapshot import Snapshot, take_snapshot
from ..inspection.space import evaluate
from .simulations import has_simulations

WINDOW = "it uses the window"
OUTSIDE = "it reaches files, or something else outside the scene"
ADD_ON = "it may use another add-on's data"
_PIXELS = "it uses pixels that are not saved"
_SIMULATION = "it uses a simulation's cache, or what drivers and add-ons work out in Python"
_SESSION = "it uses values that only the running Blender has"
_POSE = "the file has a pose that is not keyed"

_TYPES: Any = bpy.types
_UNKNOWN = object()
# For each type: the members that are not the same in a copy, and why.
_DOUBTED = (
    (_TYPES.Context, "window window_manager screen workspace area region region_data space_data copy", WINDOW),
    (_TYPES.BlendData, "screens workspaces window_managers", WINDOW),
    (_TYPES.BlendData, "is_dirty", _SESSION),
    (_TYPES.Image, "reload update has_data is_dirty buffers_free gl_load gl_free gl_touch", _PIXELS),
    (_TYPES.bpy_struct, "session_uid as_pointer", _SESSION),
    (_TYPES.bpy_struct, "bl_rna rna_type path_resolve", ADD_ON),
)
_OF_PIXELS = frozenset(("pixels", "size", "resolution", "depth", "channels", "is_float", "pack", "scale", "copy"))
_EVALUATED_WORDS = """evaluated_get evaluated_depsgraph_get depsgraph evaluated_geometry to_mesh matrix_world
    matrix_local matrix head tail dimensions bound_box ray_cast closest_point_on_mesh particles point_cache frame_set
    statistics"""
_EVALUATED = frozenset(_EVALUATED_WORDS.split())
# With no window, these can fail or crash where they would have worked.
_WINDOW_OPERATORS = re.compile(r"bpy\.ops\.(view3d|screen|outliner|paint|sculpt|sculpt_curves|render)\.|knife_project")
# What Blender says of a node or a render engine that belongs to an add-on.
_UNKNOWN_TYPE = re.compile(r"type \w+ undefined|enum \"\w+\" not found in \(.*'(CYCLES|ShaderNodeTree)'")


class CannotRehearse(Stopped):
    """Ends a rehearsal before something that must not happen twice, or that needs the artist's Blender."""

    def __init__(self) -> None:
        super().__init__(OUTSIDE)


def describe_original() -> Json:
    """In the artist's Blender: what it has that a saved copy lacks."""
    handlers = bpy.app.handlers
    preferences: Any = bpy.context.preferences
    scene: Any = bpy.context.scene
    editing = (prop for prop in preferences.edit.bl_rna.properties if prop.type in ("BOOLEAN", "ENUM"))
    images: Any = bpy.data.images
    return {
        "has_window": not bpy.app.background and bool(window_manager().windows),
        "unsaved_images": [i.name for i in images if i.is_dirty or (i.type in RENDER_IMAGES and i.has_data)],
        "has_frame_handlers": bool(handlers.frame_change_pre or handlers.frame_change_post),
        "engine": scene.render.engine,
        # These decide what some operators do, such as whether a new object starts in Edit Mode.
        "preferences": {prop.identifier: getattr(preferences.edit, prop.identifier) for prop in editing},
    }


@dataclass(frozen=True)
class OpenedCopy:
    """What the second Blender has found out about the copy that it opened."""

    snapshot: Snapshot
    has_simulations: bool
    # Opening a file plays its animation again, and runs no Python drivers.
    has_lost_values: bool
    seconds_to_read: float

    @classmethod
    def of(cls, path: Path) -> "OpenedCopy":
        started, as_saved = time.perf_counter(), Snapshot(path)
        evaluate()
        as_opened = take_snapshot()
        lost = differences(as_saved, as_opened, among=animated_uids())
        has_lost_values = any(inner[1:2] != (SELECTION,) for inner in lost)
        return cls(as_opened, has_simulations(), has_lost_values, time.perf_counter() - started)


@dataclass
class StandIn:
    """Watches one rehearsal. The guard and the registry call its methods."""

    copy: OpenedCopy
    # From `describe_original`.
    original: Json
    # Stores what the artist's Blender must know if this one dies.
    note: Callable[..., None]
    # The copy as the step finds it, unless that has to be read again.
    before: Snapshot | None = None
    # Whether the step runs in a real transaction, which also gives its findings.
    is_whole: bool = False
    # Whether the step is a build's. Its slips were reported when it first ran, so it is not traced again.
    is_rebuilding: bool = False
    # Why the rehearsal's errors and answers cannot be trusted.
    doubt: str = ""
    # Whether the step may have effects that a comparison of the file does not show, such as a change of mode.
    has_acted: bool = False
    # Each type with a member that was asked for and is not there. In the artist's Blender, an add-on may have added it.
    missing: set[tuple[str, str]] = field(default_factory=set)

    scripts_started: int = 0

    def __post_init__(self) -> None:
        scene: Any = bpy.context.scene
        self._doubt_if(self.copy.has_lost_values, _POSE)
        self._lacks_engine = scene.render.engine != self.original["engine"]
        runs_python = self.original["has_frame_handlers"] or bpy.app.autoexec_fail  # That is set by a skipped driver.
        self._lacks_evaluation = self.copy.has_simulations or runs_python

    def _doubt_if(self, condition: Any, reason: str) -> None:
        if condition:
            self.doubt = self.doubt or reason

    def reading(self, owner: Any, name: str) -> None:
        if not isinstance(owner, _TYPES.bpy_struct):
            return
        for kind, names, reason in _DOUBTED:
            self._doubt_if(isinstance(owner, kind) and name in names.split(), reason)
        is_of_pixels = name in _OF_PIXELS and isinstance(owner, bpy.types.Image)
        self._doubt_if(is_of_pixels and owner.name in self.original["unsaved_images"], _PIXELS)
        self._doubt_if(name in _EVALUATED and self._lacks_evaluation, _SIMULATION)
        rna = type(owner).bl_rna
        self._doubt_if(rna.identifier.endswith("Undefined") or (name == "engine" and self._lacks_engine), ADD_ON)
        if not has_member(rna.identifier, name):
            self.missing.add((rna.identifier, name))

    def watching_write(self, owner: Any, target: Any) -> Any:
        """Returns what to write to in place of `target`. Once a value has changed, the file need not be compared."""
        return target if self.has_acted else _WatchedWrite(owner, target, self)

    def naming(self, dotted: str) -> None:
        self._doubt_if(dotted == "bpy.app.background" and self.original["has_window"], WINDOW)
        if dotted.startswith("bpy.ops.") and dotted.count(".") == 3:
            self._doubt_if(not operator_rna(dotted), ADD_ON)
        elif dotted.startswith("bpy.types.") and dotted.count(".") == 2:
            self._doubt_if(not hasattr(bpy.types, dotted.rpartition(".")[2]), ADD_ON)

    def calling_operator(self, dotted: str) -> None:
        self.has_acted = True
        self._doubt_if(dotted.startswith("bpy.ops.image.") and self.original["unsaved_images"], _PIXELS)
        if self.original["has_window"] and _WINDOW_OPERATORS.search(dotted):
            self._doubt_if(True, WINDOW)
            self.note(lacks_window=True)

    def calling_tool(self, domain: str, *, changes_scene: bool) -> None:
        """A tool's own reading is not watched."""
        self.has_acted |= changes_scene
        self._doubt_if(self._lacks_evaluation, _SIMULATION)
        self._doubt_if(self._lacks_engine, ADD_ON)
        self._doubt_if(self.original["unsaved_images"] and domain in ("materials", "pbr", "budget"), _PIXELS)

    def starting_script(self) -> None:
        self.scripts_started += 1
        self.note(scripts=self.scripts_started)

    def failing_with(self, text: str) -> None:
        self._doubt_if(_UNKNOWN_TYPE.search(text), ADD_ON)

    def builtins(self) -> dict[str, Any]:
        """Those that look at an object without the guard's seeing it."""

        def watched_hasattr(owner: Any, name: str, /) -> bool:
            self.reading(owner, name)
            return hasattr(owner, name)

        def watched_dir(*owner: Any) -> list[str]:
            self._doubt_if(True, ADD_ON)
            return dir(*owner)

        return {"hasattr": watched_hasattr, "dir": watched_dir}


class _WatchedWrite:
    def __init__(self, owner: Any, target: Any, stand_in: StandIn) -> None:
        vars(self).update(_owner=owner, _target=target, _stand_in=stand_in)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    def __setattr__(self, name: str, value: Any) -> None:
        earlier = _plain(getattr(self._owner, name, None))
        setattr(self._target, name, value)
        self._stand_in.has_acted |= earlier is _UNKNOWN or _plain(value) != earlier

    def __delattr__(self, name: str) -> None:
        delattr(self._target, name)


def _plain(value: Any) -> Any:
    """A value that is safe to compare, and that stays as it is when the property changes."""
    if isinstance(value, Vector | Euler | Quaternion | Color | tuple | list):
        return tuple(map(_plain, value[:]))
    return value if isinstance(value, str | int | float | None | _TYPES.bpy_struct) else _UNKNOWN


def has_member(type_name: str, name: str) -> bool:
    kind = getattr(bpy.types, type_name, None)
    return bool(kind and (hasattr(kind, name) or name in kind.bl_rna.properties or name in kind.bl_rna.functions))
