"""What Blender draws, read by plain bpy from its own list of objects and instances."""

from collections import defaultdict

import bpy
import numpy as np
from mathutils.kdtree import KDTree


def drawn_points(frame=None):
    """For each visible object, the world positions of the vertices of all meshes that it draws, with its instances."""
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    found = defaultdict(list)
    for entry in bpy.context.evaluated_depsgraph_get().object_instances:
        shown = entry.object
        if shown.type == "MESH" and entry.show_self and shown.data.vertices:
            points = np.empty(3 * len(shown.data.vertices))
            shown.data.vertices.foreach_get("co", points)
            matrix = np.array(entry.matrix_world)
            owner = entry.parent if entry.is_instance else shown
            found[owner.name].append(points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
    return {name: np.concatenate(clouds) for name, clouds in found.items()}


def drawn_box(name):
    points = drawn_points()[name]
    return np.array([points.min(axis=0), points.max(axis=0)])


def drawn_faces(name, graph=None):
    return sum(
        len(entry.object.data.polygons)
        for entry in (graph or bpy.context.evaluated_depsgraph_get()).object_instances
        if entry.object.type == "MESH" and entry.show_self
        if (entry.parent if entry.is_instance else entry.object).name == name
    )


def rendered_faces(name):
    """The object's faces as a render engine is given them."""
    counted = []

    class Counter(bpy.types.RenderEngine):
        bl_idname = bl_label = "COUNTER"

        def render(self, graph):
            counted.append(drawn_faces(name, graph))

    render = bpy.context.scene.render
    bpy.utils.register_class(Counter)
    engine, render.engine, render.resolution_percentage = render.engine, "COUNTER", 1
    bpy.ops.render.render()
    render.engine = engine
    bpy.utils.unregister_class(Counter)
    return sum(counted)


def distance_between(first, second):
    """The furthest that a point of either cloud is from the other cloud."""
    if first.shape == second.shape and (in_order := np.abs(first - second).max()) < 1e-5:
        return in_order

    def furthest(points, others):
        tree = KDTree(len(others))
        for index, point in enumerate(others.tolist()):
            tree.insert(point, index)
        tree.balance()
        return max(tree.find(point)[2] for point in points.tolist())

    return max(furthest(first, second), furthest(second, first))
