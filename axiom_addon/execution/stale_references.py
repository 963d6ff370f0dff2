"""Refuses a script's use of a vertex, a bone or the like after Blender has freed it.

Blender does not notice such a use. It may work in the rehearsal and crash in the real run, or write to the wrong thing.
So whenever a mesh, an armature or a curve is rebuilt, the parts of it that the script still holds are noted.
"""

import ast
import ctypes
import functools
import gc
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType, SimpleNamespace
from typing import Any

import bpy
from mathutils import Color, Matrix, Vector

from ...core.errors import AxiomError
from ...safety.guard import is_script_made, script_line
from ...safety.limits import SCRIPT_FILENAME

# Not a valid identifier, so that a script can neither name nor rebind it.
USE_HOOK = "<using>"
_LENDING_WORDS = """vertices edges loops polygons uv_layers attributes color_attributes vertex_colors edit_bones bones
    splines"""
_LENDING = frozenset(_LENDING_WORDS.split())
WATCHED_READS = _LENDING | {"to_mesh", "clear_geometry", "add", "insert"}
# The types of the parts that do not outlast a rebuild.
_PARTS = re.compile(
    r"Mesh(Vertex|Edge|Loop|Polygon|UVLoop)|VertexGroupElement|\w*Attribute(Value)?$|(Edit)?Bone$|\w*Spline|Keyframe"
)
# Collections that are one array, which moves when it grows.
_ARRAYS = re.compile(r"Spline(Bezier)?Points|FCurveKeyframePoints|Mesh(Vertices|Edges|Loops|Polygons)")
_TYPES: Any = bpy.types
_PROPERTIES = (_TYPES.bpy_prop_collection, _TYPES.bpy_prop_array)
_CONTAINERS = (list, tuple, set, frozenset, dict, deque)
_WATCHED_DATABLOCKS = 16
# For looking through one script's variables. Past this, only the rehearsal stands in a stale reference's way.
_SECONDS = 1.0
# Dataclasses look for these in an annotation's text.
_IN_ANNOTATIONS = ("ClassVar", "InitVar")
_WORD = ctypes.sizeof(ctypes.c_void_p)


class StaleReference(AxiomError):
    pass


def watch_uses(tree: ast.Module) -> ast.Module:
    """Passes values through USE_HOOK where Blender may read them with no attribute involved."""

    def hooked(node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Name | ast.Subscript):
            return node
        return ast.copy_location(ast.Call(ast.copy_location(ast.Name(USE_HOOK, ast.Load()), node), [node], []), node)

    for node in list(ast.walk(tree)):
        match node:
            case ast.For() | ast.comprehension():
                node.iter = hooked(node.iter)
            case ast.Assign(targets=[ast.Attribute()]):
                node.value = hooked(node.value)
            case ast.Expr(value=ast.Call() as call) | ast.Assign(value=ast.Call() as call):
                call.args = list(map(hooked, call.args))
            case ast.Subscript(value=ast.Name(id=name)) if name not in _IN_ANNOTATIONS:
                node.value = hooked(node.value)
    return tree


class StaleReferences:
    """For one script."""

    def __init__(self) -> None:
        # By `id`: the reference, which keeps that id taken, and the message for its use.
        self.stale: dict[int, tuple[Any, str]] = {}
        # By address: the latest datablocks whose parts the script has reached.
        self._lenders: dict[int, Any] = {}
        self._seconds_left = _SECONDS

    def using(self, value: Any) -> Any:
        if id(value) in self.stale:
            raise StaleReference(self.stale[id(value)][1])
        return value

    def reading(self, owner: Any, name: str, source: Any) -> Any:
        """Returns what to read one of the WATCHED_READS from: `source`, which stands for `owner`, or a proxy."""
        if name in _LENDING:
            if isinstance(owner, bpy.types.Mesh | bpy.types.Armature | bpy.types.Curve):
                self._lenders[owner.as_pointer()] = owner
                if len(self._lenders) > _WATCHED_DATABLOCKS:
                    del self._lenders[next(iter(self._lenders))]
            return source
        if name in ("add", "insert"):
            rna = getattr(owner, "rna_type", None) if isinstance(owner, _TYPES.bpy_prop_collection) else None
            can_move = rna and _ARRAYS.fullmatch(rna.identifier) and len(owner) and hasattr(owner, name)
            return SimpleNamespace(**{name: self._growing(owner, getattr(source, name))}) if can_move else source
        is_rebuild = isinstance(owner, bpy.types.Mesh) if name == "clear_geometry" else type(owner).__name__ == "BMesh"
        return SimpleNamespace(**{name: self._rebuilding(owner, getattr(source, name))}) if is_rebuild else source

    def _growing(self, items: Any, function: Callable[..., Any]) -> Callable[..., Any]:
        def grow(*args: Any, **kwargs: Any) -> Any:
            first, last = items[0].as_pointer(), items[-1].as_pointer()
            result = function(*args, **kwargs)
            if items[0].as_pointer() != first:
                self._note_parts(items.id_data.as_pointer(), "more were added", range(first, last + 1))
            return result

        return grow

    def _rebuilding(self, owner: Any, function: Callable[..., Any]) -> Callable[..., Any]:
        def rebuild(*args: Any) -> None:
            function(*args)
            mesh = args[0] if args else owner
            if mesh.as_pointer() in self._lenders:
                self._note_parts(mesh.as_pointer(), f"the mesh {mesh.name!r} was rebuilt")

        return rebuild

    @contextmanager
    def around_call(self) -> Iterator[None]:
        """Wraps the call of an operator or a tool."""
        before = {address: _state_of(data) for address, data in self._lenders.items()}
        yield
        for address, (was_editing, *counts) in before.items():
            data = self._lenders[address]
            is_editing, *now = _state_of(data)
            if is_editing is None:
                del self._lenders[address]
            elif not is_editing and (was_editing or now != counts):
                self._note_parts(address, f"{data.name!r} {'left Edit Mode' if was_editing else 'was rebuilt'}")

    def _note_parts(self, address: int, event: str, within: range | None = None) -> None:
        """Notes the parts of the datablock at `address`, or only those whose own address is `within` a range."""
        started = time.perf_counter()
        for value in _held_by_script() if self._seconds_left > 0 else ():
            struct = value.owner if isinstance(value, Vector | Color | Matrix) else value
            is_part = isinstance(struct, _TYPES.bpy_struct) and _PARTS.match(type(struct).__name__)
            if not (is_part or isinstance(struct, _PROPERTIES)):
                continue
            owner, own = _addresses_in(struct)
            if owner == address != own and (within is None or own in within):
                message = (
                    f"This {type(value).__name__} is from before line {script_line()}, where {event} and Blender freed "
                    "it. Using it could crash Blender. Keep names or indices instead, and look it up again."
                )
                self.stale.setdefault(id(value), (value, message))
        self._seconds_left -= time.perf_counter() - started


def _state_of(data: Any) -> tuple[Any, ...]:
    """Whether it is in Edit Mode, which is None once it is removed, and for a mesh how many elements it has."""
    try:
        elements: Any = (data.vertices, data.edges, data.loops) if isinstance(data, bpy.types.Mesh) else ()
        return (data.is_editmode, *map(len, elements))
    except ReferenceError:
        return (None,)


def _held_by_script() -> Iterator[Any]:
    """Everything that the running script's variables lead to."""
    waiting: list[Any] = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_filename == SCRIPT_FILENAME:
            waiting += (value for name, value in frame.f_locals.items() if name != "__builtins__")
        frame = frame.f_back
    seen = set()
    while waiting:
        value = waiting.pop()
        if type(value) in (int, float, str) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, _CONTAINERS) or (is_script_made(value) and not callable(value)):
            waiting += gc.get_referents(value)
        else:
            yield value


def _addresses_in(reference: Any) -> tuple[int, int]:
    """The address of the reference's datablock, and that of the struct which it is or is a property of.

    This reads what the Python object holds, since `id_data` would follow an address that may have been freed.
    """
    start = id(reference) + _owner_offset(isinstance(reference, _PROPERTIES))
    owner, _, struct = (ctypes.c_size_t * 3).from_address(start)
    return owner, struct


@functools.cache
def _owner_offset(is_property: bool) -> int:
    """Where such an object holds its datablock's address, which its type's and its struct's addresses follow."""
    scene: Any = bpy.data.scenes[0]
    sample = scene.view_layers if is_property else scene.cursor
    words = (ctypes.c_void_p * (type(sample).__basicsize__ // _WORD)).from_address(id(sample))
    return list(words).index(scene.as_pointer()) * _WORD
