"""What is selected inside an object: its vertices, edges and faces, its control points, or its bones."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..inspection.arrays import read_all
from ..inspection.meshes import positions
from ..inspection.own_mesh import boolean_attribute, own_mesh
from ..inspection.topology import Topology

# Hair, point clouds and Grease Pencil keep their selection in this attribute. Without it, all is selected.
_ATTRIBUTE = ".selection"
_Rows = NDArray[Any] | slice


@dataclass(frozen=True)
class _Elements:
    """One kind of element, such as a mesh's faces."""

    # A collection of Blender's, or a list.
    items: Any
    flag: str
    # A hash of the topology. While it stays the same, each element keeps its index.
    layout: int
    # A row for each element, mostly its position, by which it is found again once the indices have changed.
    identities: Callable[[_Rows], NDArray[Any]]
    # The mesh and the name of its attribute that holds the same flags.
    attribute: tuple[Any, str] | None = None

    def flags(self) -> NDArray[Any]:
        if self.attribute:
            return boolean_attribute(*self.attribute, len(self.items))
        if isinstance(self.items, list):
            return np.array([getattr(item, self.flag) for item in self.items], bool)
        return read_all(self.items, self.flag, "?").ravel()

    def set_flags(self, flags: NDArray[Any]) -> None:
        if isinstance(self.items, list):
            for item, flag in zip(self.items, flags.tolist(), strict=True):
                setattr(item, self.flag, flag)
        else:
            self.items.foreach_set(self.flag, flags)


@dataclass(frozen=True)
class Selected:
    layout: int
    indices: bytes
    # Not compared, since moving the selected elements does not change what is selected.
    identities: NDArray[Any] = field(compare=False)


def read_selected(item: Any) -> dict[str, Selected]:
    found = {}
    for kind, elements in _elements_of(item):
        indices = np.flatnonzero(elements.flags())
        identities = _comparable(elements.identities(indices)) if len(indices) else np.empty(0)
        found[kind] = Selected(elements.layout, indices.tobytes(), identities)
    return found


def select(item: Any, wanted: dict[str, Selected]) -> None:
    """Selects these elements. One that cannot be found again is left out. A mesh must be out of Edit Mode."""
    for kind, elements in _elements_of(item):
        flags = np.zeros(len(elements.items), bool)
        if not (selected := wanted.get(kind)):
            if not kind.startswith(_ATTRIBUTE):
                continue
            flags[:] = True
        elif selected.layout == elements.layout:
            flags[np.frombuffer(selected.indices, np.intp)] = True
        elif len(selected.identities) and len(flags):
            flags = np.isin(_comparable(elements.identities(slice(None))), selected.identities)
        elements.set_flags(flags)


def _comparable(rows: NDArray[Any]) -> NDArray[Any]:
    """Each row as one value. Adding zero makes -0 the same as 0."""
    values = np.ascontiguousarray(rows, "f8") + 0.0
    joined: NDArray[Any] = values.view(f"V{values.shape[1] * values.itemsize}").ravel()
    return joined


def _elements_of(item: Any) -> Iterator[tuple[str, _Elements]]:
    data = item.data
    match item.type:
        case "MESH":
            with own_mesh(item, in_active_shape=False) as mesh:
                yield from _of_mesh(mesh)
        case "CURVE" | "SURFACE":
            knots = [point for spline in data.splines for point in spline.bezier_points]
            for flag in ("select_control_point", "select_left_handle", "select_right_handle"):
                yield flag, _of_points(knots, flag)
            yield "points", _of_points([point for spline in data.splines for point in spline.points])
        case "LATTICE":
            yield "points", _of_points(list(data.points))
        case "META":
            yield "points", _of_points(list(data.elements))
        case "ARMATURE" if item.mode == "EDIT":
            for flag in ("select", "select_head", "select_tail"):
                yield flag, _of_bones(list(data.edit_bones), flag)
        case "ARMATURE" if item.pose:
            # Blender 5 moved the flag from the bone to the pose bone.
            yield "pose", _of_bones([b if hasattr(b, "select") else b.bone for b in item.pose.bones], "select")
        case "GPENCIL":  # Blender 4.2's Grease Pencil.
            strokes = [stroke for layer in data.layers if layer.active_frame for stroke in layer.active_frame.strokes]
            yield "points", _of_points([point for stroke in strokes for point in stroke.points])
        case "GREASEPENCIL":
            for layer in data.layers:
                if frame := layer.current_frame():
                    yield from _of_attributes(frame.drawing, f"{layer.name} {frame.frame_number}")
        case "CURVES" | "POINTCLOUD":
            yield from _of_attributes(data, "")


def _of_mesh(mesh: Any) -> Iterator[tuple[str, _Elements]]:
    """Read through attributes, which is many times faster than through the elements."""
    points, topology = positions(mesh).astype("f4"), Topology(mesh)
    ends, corners = topology.edges, topology.corner_vertices
    layout = hash((len(points), zlib.crc32(ends.ravel().data), zlib.crc32(corners.data)))

    def of_faces(rows: _Rows) -> NDArray[Any]:
        """Unlike its centre, a face's box stays the same when a neighbour is cut."""
        sides = topology.sides[rows]
        starts = np.cumsum(sides) - sides
        around = points[corners[np.repeat(topology.face_starts[rows] - starts, sides) + np.arange(sides.sum())]]
        return np.hstack([np.minimum.reduceat(around, starts), np.maximum.reduceat(around, starts)])

    def of_edges(rows: _Rows) -> NDArray[Any]:
        first, second = points[ends[rows].T]
        return np.hstack([np.minimum(first, second), np.maximum(first, second)])

    yield "vertices", _Elements(mesh.vertices, "select", layout, lambda rows: points[rows], (mesh, ".select_vert"))
    yield "edges", _Elements(mesh.edges, "select", layout, of_edges, (mesh, ".select_edge"))
    yield "faces", _Elements(mesh.polygons, "select", layout, of_faces, (mesh, ".select_poly"))


def _of_points(points: list[Any], flag: str = "select") -> _Elements:
    return _Elements(points, flag, len(points), lambda rows: np.array([point.co[:] for point in points])[rows])


def _of_bones(bones: list[Any], flag: str) -> _Elements:
    """Bones are identified by name, since their order changes with the mode."""
    names = [zlib.crc32(bone.name.encode()) for bone in bones]
    return _Elements(bones, flag, hash(tuple(names)), lambda rows: np.array(names).reshape(-1, 1)[rows])


def _of_attributes(owner: Any, name: str) -> Iterator[tuple[str, _Elements]]:
    if flags := owner.attributes.get(_ATTRIBUTE):
        count, is_on_points = len(flags.data), flags.domain == "POINT"

        def identities(rows: _Rows) -> NDArray[Any]:
            points = read_all(owner.attributes["position"].data, "vector", "f4", 3)
            return points[rows if is_on_points else read_all(owner.curve_offsets, "value", "i4").ravel()[:-1][rows]]

        yield f"{_ATTRIBUTE} {name}", _Elements(list(flags.data), "value", hash((count, is_on_points)), identities)
