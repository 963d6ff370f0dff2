"""Reads all that an object draws. Whatever measures, frames, ranks, places or checks gets its geometry from here."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import bpy
import numpy as np

from .arrays import Array, integers, read_all
from .face_counts import faces_in_render
from .geometry import WITH_GEOMETRY, Copies, Geometry, Shape, has_geometry
from .meshes import WITH_SURFACE, evaluated, final_mesh, is_plain, positions, triangles
from .strands import curve_points, particle_hair_points, point_cloud_points, stroke_points
from .visibility import temporarily_visible

# How much is read. Each includes the one before it.
Detail = Literal["counts", "points", "triangles"]
# Blender 4.5 and later hand over an object's instances as arrays. Before, each takes a turn of a Python loop.
_HAS_GEOMETRY_SETS = hasattr(bpy.types, "GeometrySet")


def geometry_of(item: Any, detail: Detail = "points") -> Geometry:
    """Evaluates the object even if it is hidden."""
    with temporarily_visible([item] if has_geometry(item) and not is_plain(item) else []):
        return GeometryReader(detail).read(item)


def may_instance(item: Any) -> bool:
    return item.instance_type != "NONE" or any(entry.type in ("NODES", "PARTICLE_SYSTEM") for entry in item.modifiers)


class GeometryReader:
    """Reads many objects of an unchanging scene, and what they share only once.

    Blender does not evaluate an object that is disabled in viewports, so that one is read without its modifiers.
    """

    def __init__(self, detail: Detail = "points", graph: Any = None) -> None:
        self._detail, self._given_graph = detail, graph
        self._known: dict[Any, Geometry] = {}

    @cached_property
    def _graph(self) -> Any:
        return self._given_graph or bpy.context.evaluated_depsgraph_get()

    def read(self, item: Any) -> Geometry:
        """The result is shared, so do not change it."""
        collection = item.type == "EMPTY" and item.instance_type == "COLLECTION" and item.instance_collection
        # The older list has an inner instancer's instances only under the outermost instancer.
        if collection and (_HAS_GEOMETRY_SETS or not any(map(may_instance, collection.all_objects))):
            return self._collection(collection)
        key = item.data if item.type == "MESH" and is_plain(item) else item
        if key not in self._known:
            self._known[key] = Geometry()  # Ends a circle of objects that instance each other.
            self._known[key] = self._object(item)
        return self._known[key]

    def _object(self, item: Any) -> Geometry:
        geometry = Geometry(has_own=item.type == "LIGHT")
        if not has_geometry(item):
            return geometry
        if not may_instance(item):
            self._add_own(geometry, item)
            return geometry
        source = evaluated(item, self._graph)
        if not source.is_instancer or item.show_instancer_for_viewport:
            self._add_own(geometry, item)
        if not source.is_evaluated:
            return geometry
        self._add_points(geometry, particle_hair_points(source))
        if _HAS_GEOMETRY_SETS:
            self._add_set(geometry, source.evaluated_geometry(), item)
        else:
            self._add_listed_instances(geometry, item)
        return geometry

    def _add_own(self, geometry: Geometry, item: Any) -> None:
        if item.type not in WITH_SURFACE:
            self._add_data(geometry, item, evaluated(item, self._graph).data)
            return
        with final_mesh(item, graph=self._given_graph) as mesh:
            self._add_data(geometry, None, mesh)
            geometry.faces_in_render, geometry.render_differences = faces_in_render(item, mesh)

    def _add_data(self, geometry: Geometry, holder: Any, data: Any) -> None:
        """Adds a mesh, hair or the like. The bounding box of the object `holder` stands for data that is unreadable."""
        if isinstance(data, bpy.types.Mesh):
            geometry.faces += len(data.polygons)
            geometry.faces_in_render += len(data.polygons)
            geometry.has_own |= bool(data.vertices)
            if data.vertices and self._detail != "counts":
                geometry.copies.append(Copies(self._mesh_shape(data)))
        elif isinstance(data, bpy.types.Curves):
            self._add_points(geometry, curve_points(data))
        elif isinstance(data, bpy.types.PointCloud):
            self._add_points(geometry, point_cloud_points(data))
        elif hasattr(data, "layers"):
            self._add_points(geometry, stroke_points(data))
        elif data and holder and (corners := np.array(holder.bound_box)).any():
            self._add_points(geometry, corners)

    def _mesh_shape(self, mesh: Any) -> Shape:
        if self._detail != "triangles" or not len(found := triangles(mesh)):
            return Shape(positions(mesh))
        faces_at_edge = np.bincount(integers(mesh, ".corner_edge").ravel(), minlength=len(mesh.edges))
        return Shape(positions(mesh), found, is_closed=bool((faces_at_edge == 2).all()))

    @staticmethod
    def _add_points(geometry: Geometry, points: Array) -> None:
        if len(points):
            geometry.copies.append(Copies(Shape(points)))
            geometry.has_own = geometry.renders_without_faces = True

    def _collection(self, collection: Any) -> Geometry:
        if collection not in self._known:
            self._known[collection], geometry = Geometry(), Geometry()
            rendered = set(_enabled_objects(collection, "hide_render"))
            for item in dict.fromkeys(_enabled_objects(collection, "hide_viewport")):
                matrix = np.array(evaluated(item, self._graph).matrix_world)
                matrix[:3, 3] -= collection.instance_offset
                geometry.add_instances(source := self.read(item), matrix.T[None])
                if item not in rendered:
                    geometry.faces_in_render -= source.faces_in_render
                rendered.discard(item)
            geometry.render_differences |= {f"{item.name} is disabled only in viewports" for item in rendered}
            self._known[collection] = geometry
        return self._known[collection]

    def _add_set(self, geometry: Geometry, found: Any, holder: Any = None) -> None:
        """Adds a GeometrySet. If it is that of the object `holder`, the object's own kind of data is there already."""
        own_kind = holder and ("MESH" if holder.type in WITH_SURFACE else holder.type)
        for name in ("mesh", "curves", "pointcloud", "grease_pencil", "volume"):
            if name.replace("_", "").upper() != own_kind:
                self._add_data(geometry, holder, getattr(found, name))
        if not (references := found.instance_references()):
            return
        attributes = (cloud := found.instances_pointcloud()).attributes
        matrices = read_all(attributes["instance_transform"].data, "value", "f4", 16).reshape(-1, 4, 4)
        indices = integers(cloud, ".reference_index").ravel()
        if len(references) > 1:
            matrices = matrices[np.argsort(indices, kind="stable")]
        groups = np.split(matrices, np.bincount(indices, minlength=len(references)).cumsum()[:-1])
        for reference, placed in zip(references, groups, strict=True):
            if reference is not None and len(placed):
                geometry.add_instances(self._referenced(reference), placed)

    def _referenced(self, reference: Any) -> Geometry:
        if isinstance(reference, bpy.types.Collection):
            return self._collection(reference.original)
        if isinstance(reference, bpy.types.Object):
            return self.read(reference.original)
        self._add_set(geometry := Geometry(), reference)
        return geometry

    def _add_listed_instances(self, geometry: Geometry, item: Any) -> None:
        source = evaluated(item, self._graph)
        into_own_space = np.array(source.matrix_world.inverted_safe()).T
        for instanced, matrices in self._listed_instances.get(source, ()):
            geometry.add_instances(instanced, matrices @ into_own_space)
        # What the nodes make of another kind than the object's, such as points, is listed among the instances.
        geometry.instances -= len(self._own_parts[source])

    @cached_property
    def _listed_instances(self) -> dict[Any, list[tuple[Geometry, Array]]]:
        """For each evaluated object, what it instances and the world matrices of each."""
        listed, self._own_parts = self._graph.object_instances, defaultdict[Any, list[Geometry]](list)
        rows: dict[tuple[Any, Any], list[int]] = {}
        sources = {}
        for row, entry in enumerate(listed):
            if entry.is_instance:
                if (known := rows.get(key := (entry.parent, entry.object.data))) is None:
                    known, sources[key] = rows.setdefault(key, []), self._listed_source(entry)
                known.append(row)
        matrices = read_all(listed, "matrix_world", "f4", 16).reshape(-1, 4, 4) if rows else np.empty(0)
        found = defaultdict(list)
        for key, source in sources.items():
            found[key[0]].append((source, matrices[rows[key]]))
        return found

    def _listed_source(self, entry: Any) -> Geometry:
        """Reads one entry of the list at once, since Blender reuses its object for the next."""
        shown, owner = entry.object, entry.parent.original
        original, geometry = shown.original, Geometry(has_own=shown.type == "LIGHT")
        is_own = original == owner and entry.matrix_world == entry.parent.matrix_world and shown.type != owner.type
        is_surface = original.type in WITH_SURFACE and original.type != "MESH"
        if is_surface and (shown.type == original.type or (is_own and shown.type == "MESH")):
            return geometry  # A curve is listed twice: as itself, and as its surface.
        if entry.show_self and shown.type in WITH_GEOMETRY:
            self._add_data(geometry, owner if is_own else shown, shown.data)
        if original != owner and shown.type == "MESH" and shown.data == evaluated(original, self._graph).data:
            geometry.faces_in_render, geometry.render_differences = faces_in_render(original, shown.data)
        if is_own and geometry.has_own:
            self._own_parts[entry.parent].append(geometry)
        return geometry


def _enabled_objects(collection: Any, switch: str) -> Iterator[Any]:
    if not getattr(collection, switch):
        yield from (item for item in collection.objects if not getattr(item, switch))
        for child in collection.children:
            yield from _enabled_objects(child, switch)
