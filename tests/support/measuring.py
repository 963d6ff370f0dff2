"""Measurements of the evaluated scene, in metres, made without Axiom's own code."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Vector


def near(values, tolerance=1e-3):
    return pytest.approx(list(values), abs=tolerance)


def world_bmesh(name):
    graph = bpy.context.evaluated_depsgraph_get()
    item, shape = bpy.data.objects[name].evaluated_get(graph), bmesh.new()
    shape.from_mesh(item.to_mesh())
    item.to_mesh_clear()
    shape.transform(item.matrix_world * bpy.context.scene.unit_settings.scale_length)
    return shape


def box(name):
    """An object's bounds: the lowest X, Y and Z, then the highest."""
    shape = world_bmesh(name)
    points = np.array([vertex.co[:] for vertex in shape.verts])
    return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]


def centre(name):
    corners = box(name)
    return (Vector(corners[:3]) + Vector(corners[3:])) / 2


def volume(name):
    """An object's volume, which is negative if its faces point inwards."""
    return world_bmesh(name).calc_volume(signed=True)
