"""Every tool that works on a mesh, on objects in awkward states."""

import math

import bpy
import pytest
from support.steps import call, done, refused

pytestmark = pytest.mark.usefixtures("drill")

# In an order in which each has something to do.
EDITS = {
    "add_modifier": {"type": "TRIANGULATE"},
    "remove_modifier": {},
    "loop_cut": {},
    "inset_faces": {"thickness": 0.2, "direction": "TOP"},
    "extrude_faces": {"distance": 0.5},
    "bevel_edges": {"width": 0.05, "segments": 1, "direction": "BOTTOM"},
    "subdivide_mesh": {},
    "boolean": {"cutter_object_name": "Drill"},
    "clean_mesh": {},
    "shade_smooth": {},
    "set_dimensions_mm": {"height_mm": 250},
    "add_wall_thickness": {"thickness_mm": 1},
}


@pytest.fixture
def drill(scene):
    done("create_object", type="CUBE", name="Drill", dimensions=[0.3, 0.3, 5])


def arguments_of(tool):
    return EDITS[tool] | {"object_names" if tool in ("clean_mesh", "shade_smooth") else "object_name": "Cube"}


def test_an_excluded_object_is_edited_and_stays_excluded():
    bpy.context.view_layer.layer_collection.children[0].exclude = True
    for tool in EDITS:
        done(tool, **arguments_of(tool))
    report = done("check_manifold", object_name="Cube")
    assert (report["watertight"], report["dimensions_mm"]) == (True, pytest.approx([200, 200, 250], abs=0.01))
    assert "Cube" not in bpy.context.view_layer.objects


def test_a_linked_object_is_refused(tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {bpy.data.objects["Cube"]})
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Cube"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    for tool in EDITS:
        assert "linked from" in refused(tool, **arguments_of(tool))
    assert done("check_manifold", object_name="Cube")["printable"]


def test_a_vertex_that_is_nowhere_is_refused_before_blender_can_crash_on_it():
    bpy.data.objects["Cube"].data.vertices[0].co.x = math.nan
    for tool in ("add_modifier", "boolean", "loop_cut", "set_dimensions_mm", "add_wall_thickness"):
        report = call(tool, **arguments_of(tool))
        assert (report["traceback"], "not numbers" in report["hints"][0]) == (None, True)
