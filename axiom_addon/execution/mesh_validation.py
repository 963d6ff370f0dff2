"""Fails a step that makes an invalid mesh, before Blender reads that mesh and crashes.

A mesh is invalid while it is half built, and until `validate()` repairs it. So a script's write only marks the mesh for
checking. The check comes when something is about to read the mesh, as strictly as that reader needs, and in full when
the script ends.
"""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np

from ...core.errors import AxiomError
from ..inspection.arrays import Array, read_all
from ..inspection.datablocks import session_uids
from ..inspection.mesh_faults import Validity, mesh_faults

# How valid a mesh must be before each member of it, or of one of its elements, can be read safely.
_NEEDS = {
    **dict.fromkeys(("update", "uv_layers", "vertices", "edge_keys"), Validity.FACE_STARTS),
    **dict.fromkeys(("normal", "area", "center", "vertex_normals", "polygon_normals"), Validity.VERTICES),
    **dict.fromkeys(
        ("calc_loop_triangles", "loop_triangles", "loop_triangle_polygons", "flip", "flip_normals", "is_loose"),
        Validity.READABLE,
    ),
    **dict.fromkeys(
        (
            *("copy", "corner_normals", "normals_domain", "calc_tangents", "calc_smooth_groups", "split_faces"),
            *("set_sharp_from_angle", "normals_split_custom_set", "normals_split_custom_set_from_vertices"),
            *("unit_test_compare", "asset_generate_preview"),
        ),
        Validity.VALID,
    ),
}
# Functions that evaluate the scene, or read the mesh or the object that they are given.
_EVALUATING = frozenset(
    (
        *("update", "evaluated_depsgraph_get", "frame_set", "ray_cast", "closest_point_on_mesh", "statistics"),
        *("to_mesh", "new_from_object", "evaluated_geometry", "camera_fit_coords", "crazyspace_eval"),
        "asset_generate_preview",
    )
)
_CONVERTING = frozenset(("from_mesh", "from_object", "FromObject", "mesh_to_bmesh", "object_load_bmesh"))
_BULK = frozenset(("from_pydata", "validate", "add", "foreach_set", "foreach_get"))
WATCHED_READS = frozenset((*_NEEDS, *_EVALUATING, *_CONVERTING, *_BULK))

_INDEX_PROPERTIES = frozenset(("vertices", "vertex_index", "edge_index", "loop_start", "value"))
_INDEX_ATTRIBUTES = (".corner_vert", ".corner_edge", ".edge_verts")
_TYPES: Any = bpy.types
_BLENDER_DATA = (_TYPES.bpy_struct, _TYPES.bpy_prop_collection, _TYPES.bpy_prop_array)
_INDEX_HOLDERS = (
    _TYPES.MeshPolygon,
    _TYPES.MeshLoop,
    _TYPES.MeshEdge,
    _TYPES.IntAttributeValue,
    _TYPES.Int2AttributeValue,
)
# Not a valid identifier, so that a script can neither name nor rebind it.
ITEM_HOOK = "<assigning item>"


def watch_item_assignments(tree: ast.Module) -> ast.Module:
    """Passes the `items` of each `items[index] = value` through ITEM_HOOK, since it may be a face's vertices."""
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            hook = ast.copy_location(ast.Name(ITEM_HOOK, ast.Load()), node)
            node.value = ast.copy_location(ast.Call(hook, [node.value], []), node)
    return tree


class InvalidMesh(AxiomError):
    pass


@dataclass
class _Marked:
    mesh: Any
    validity: Validity


class MeshValidator:
    """Tracks the meshes that one call writes to, by their session_uid."""

    def __init__(self) -> None:
        self._marked: dict[int, _Marked] = {}
        # The faults that each mesh had before it was first written, which are not the step's.
        self._earlier: dict[int, dict[str, Array]] = {}

    @contextmanager
    def around_step(self) -> Iterator[None]:
        """Checks the step's meshes at its end. If it fails, invalid ones are emptied, or the rollback would crash."""
        before = set(session_uids(bpy.data.meshes))
        try:
            yield
            self._mark_new(before)
            self.require_valid()
        except BaseException:
            self._mark_new(before)
            for uid, marked in self._alive(self._marked):
                if self._fault(uid, marked, Validity.VALID):
                    marked.mesh.clear_geometry()
            raise
        finally:
            self._marked.clear()
            self._earlier.clear()

    def _mark_new(self, before: set[int]) -> None:
        """A mesh that was imported or copied is not the step's own work, so it need only be safe to read."""
        uids = session_uids(bpy.data.meshes)
        if new := set(uids) - before - self._earlier.keys():
            for uid, mesh in zip(uids, bpy.data.meshes, strict=True):
                if uid in new:
                    self._earlier[uid] = {}
                    if any(mesh_faults(mesh, Validity.READABLE)):
                        self._marked[uid] = _Marked(mesh, Validity.UNKNOWN)

    def require_valid(self) -> None:
        self._require(Validity.VALID, self._marked)

    def before_evaluation(self) -> None:
        """Checks the marked meshes that are in use. An unused one is not evaluated, and may be half built."""
        if self._marked:
            self._require(Validity.VALID, [uid for uid, marked in self._alive(self._marked) if marked.mesh.users])

    def _alive(self, uids: Iterable[int]) -> Iterator[tuple[int, _Marked]]:
        for uid in list(uids):
            if marked := self._marked.get(uid):
                try:
                    _ = marked.mesh.name
                except ReferenceError:
                    del self._marked[uid]
                else:
                    yield uid, marked

    def _require(self, level: Validity, uids: Iterable[int]) -> None:
        for uid, marked in self._alive(uids):
            if marked.validity < level:
                if fault := self._fault(uid, marked, level):
                    raise InvalidMesh(f"The mesh {marked.mesh.name!r} is invalid, and would crash Blender: {fault}")
                marked.validity = level
            if marked.validity is Validity.VALID:
                del self._marked[uid]

    def _fault(self, uid: int, marked: _Marked, level: Validity) -> str:
        for fault in mesh_faults(marked.mesh, level):
            known = self._earlier[uid].get(fault.kind, ())
            if len(new := np.setdiff1d(fault.elements, known, assume_unique=True)):
                return fault.describe(int(new[0]))
        return ""

    def _mark(self, mesh: Any, name: str) -> None:
        """Marks the mesh for checking, just before its member `name` is written."""
        if (uid := mesh.session_uid) not in self._earlier:
            self._earlier[uid] = {fault.kind: fault.elements for fault in mesh_faults(mesh, Validity.VALID)}
        marked = self._marked.setdefault(uid, _Marked(mesh, Validity.FACE_STARTS))
        moves_faces = name in ("loop_start", "add", "from_pydata")
        marked.validity = min(marked.validity, Validity.UNKNOWN if moves_faces else Validity.FACE_STARTS)

    # The guard calls the next three methods as a script reads and writes.

    def reading(self, owner: Any, name: str) -> Any:
        """Returns the object to read `name` from: `owner` itself, or a proxy whose function checks the mesh first."""
        if name in _CONVERTING:
            return _checked(owner, name, self._before_converting)
        if not isinstance(owner, _BLENDER_DATA):
            return owner
        if name in _BULK:
            mesh = _mesh_of(owner)
            return _checked(owner, name, lambda *given: self._before_bulk(mesh, owner, name, given)) if mesh else owner
        if name in _EVALUATING and not _mesh_of(owner):
            return _checked(owner, name, lambda *_: self.before_evaluation())
        if self._marked:
            self._before_member(owner, name)
        return owner

    def writing(self, owner: Any, name: str) -> None:
        if name in _INDEX_PROPERTIES and isinstance(owner, _INDEX_HOLDERS) and (mesh := _mesh_of(owner)):
            self._before_member(owner, name)
            self._mark(mesh, name)

    def assigning_item(self, items: Any) -> Any:
        if type(items) is _TYPES.bpy_prop_array:
            self.writing(items.data, "vertices")
        return items

    def _before_member(self, owner: Any, name: str) -> None:
        if name == "vertices" and isinstance(owner, bpy.types.Mesh | bpy.types.MeshEdge):
            return
        if name in _NEEDS and (mesh := _mesh_of(owner)):
            # A corner's normal depends on its neighbours across the edges.
            is_of_corner = name == "normal" and (isinstance(owner, bpy.types.MeshLoop) or owner == mesh.loops)
            self._require(Validity.VALID if is_of_corner else _NEEDS[name], [mesh.session_uid])

    def _before_converting(self, *given: Any) -> None:
        self._require(Validity.VALID, [mesh.session_uid for mesh in given if isinstance(mesh, bpy.types.Mesh)])
        if any(isinstance(item, bpy.types.Object) for item in given):
            self.before_evaluation()

    def _before_bulk(self, mesh: Any, owner: Any, name: str, given: tuple[Any, ...]) -> None:
        if name == "validate":
            _order_face_starts(mesh)
        elif name == "from_pydata" or (name == "add" and owner in (mesh.edges, mesh.loops, mesh.polygons)):
            self._mark(mesh, name)
        elif type(owner) is _TYPES.bpy_prop_array:
            if name == "foreach_set":
                self.assigning_item(owner)
        elif name != "add" and given and isinstance(member := given[0], str):
            if owner != mesh.edges:
                self._before_member(owner, member)
            is_other_attribute = member == "value" and getattr(owner.data, "name", "") not in _INDEX_ATTRIBUTES
            if name == "foreach_set" and member in _INDEX_PROPERTIES and not is_other_attribute:
                self._mark(mesh, member)


def _mesh_of(owner: Any) -> Any:
    """The file's mesh that `owner` is, or is a part of."""
    if isinstance(owner, bpy.types.Context | bpy.types.Window):  # See datablocks.datablock_of.
        return None
    found = owner.id_data
    return found if isinstance(found, bpy.types.Mesh) and not found.is_evaluated else None


def _checked(owner: Any, name: str, check: Callable[..., None]) -> Any:
    if not callable(function := getattr(owner, name, None)):
        return owner

    def checked(*args: Any, **kwargs: Any) -> Any:
        check(*args, *kwargs.values())
        return function(*args, **kwargs)

    checked.__doc__ = function.__doc__  # Models print it to learn the arguments.
    return SimpleNamespace(**{name: checked})


def _order_face_starts(mesh: Any) -> None:
    """Turns each face that ends before it starts into an empty one, which `validate()` then removes.

    In Blender 4, `validate()` itself crashes on such a face.
    """
    if any(mesh_faults(mesh, Validity.FACE_STARTS)):
        starts = read_all(mesh.polygons, "loop_start", "i4").ravel().clip(0, len(mesh.loops))
        mesh.polygons.foreach_set("loop_start", np.minimum.accumulate(starts[::-1])[::-1].copy())
