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
WATCHED_READS = _LENDING | {"to_mesh", "clear_geometry"}
# The types of the parts that do not outlast a rebuild.
_PARTS = re.compile(
    r"Mesh(Vertex|Edge|Loop|Polygon|UVLoop)|VertexGroupElement|\w*Attribute(Value)?$|(Edit)?Bone$|\w*Spline"
)
_TYPES: Any = bpy.types
_PROPERTIES = (_TYPES.bpy_prop_collection, _TYPES.bpy_prop_array)
_CONTAINERS = (list, tuple, set, frozenset, dict, deque)
_WATCHED_DATABLOCKS = 16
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

    def using(self, value: Any) -> Any:
        if id(value) in self.stale:
            raise StaleReference(self.stale[id(value)][1])
        return value

    def reading(self, owner: Any, name: str) -> Any:
        """Returns what to read one of the WATCHED_READS from."""
        if name in _LENDING:
            if isinstance(owner, bpy.types.Mesh | bpy.types.Armature | bpy.types.Curve):
                self._lenders[owner.as_pointer()] = owner
                if len(self._lenders) > _WATCHED_DATABLOCKS:
                    del self._lenders[next(iter(self._lenders))]
            return owner
        is_rebuild = isinstance(owner, bpy.types.Mesh) if name == "clear_geometry" else type(owner).__name__ == "BMesh"
        return SimpleNamespace(**{name: self._rebuilding(owner, getattr(owner, name))}) if is_rebuild else owner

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

    def _note_parts(self, address: int, event: str) -> None:
        for value in _held_by_script():
            struct = value.owner if isinstance(value, Vector | Color | Matrix) else value
            is_part = isinstance(struct, _TYPES.bpy_struct) and _PARTS.match(type(struct).__name__)
            if (is_part or isinstance(struct, _PROPERTIES)) and _is_inside(struct, address):
                message = (
                    f"This {type(value).__name__} is from before line {script_line()}, where {event} and Blender freed "
                    "it. Using it could crash Blender. Keep names or indices instead, and look it up again."
                )
                self.stale.setdefault(id(value), (value, message))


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


def _is_inside(reference: Any, datablock_address: int) -> bool:
    """Whether the reference is to a part of the datablock, or to a property of such a part.

    This reads the addresses that the Python object holds, since `id_data` would follow one that may have been freed.
    """
    start = id(reference) + _owner_offset(isinstance(reference, _PROPERTIES))
    owner, _, struct = (ctypes.c_void_p * 3).from_address(start)
    return bool(owner == datablock_address != struct)


@functools.cache
def _owner_offset(is_property: bool) -> int:
    """Where such an object holds its datablock's address, which its type's and its struct's addresses follow."""
    scene: Any = bpy.data.scenes[0]
    sample = scene.view_layers if is_property else scene.cursor
    words = (ctypes.c_void_p * (type(sample).__basicsize__ // _WORD)).from_address(id(sample))
    return list(words).index(scene.as_pointer()) * _WORD
