import math

import bpy
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from support.steps import done, refused

pytestmark = pytest.mark.usefixtures("scene")


def cube():
    """Looked up each time, since a step may reload the file's objects."""
    return bpy.data.objects["Cube"]


def surface_in_mm(name):
    item, factor = bpy.data.objects[name], 1000 * bpy.context.scene.unit_settings.scale_length
    bpy.context.view_layer.update()
    points = [item.matrix_world @ vertex.co * factor for vertex in item.data.vertices]
    return BVHTree.FromPolygons(points, [face.vertices[:] for face in item.data.polygons])


def wall_behind(surface, start, direction):
    """Where a ray from outside meets the surface, the distance straight through the wall."""
    hit, normal, _, _ = surface.ray_cast(Vector(start), Vector(direction))
    return surface.ray_cast(hit - normal * 0.01, -normal)[3] + 0.01


@pytest.mark.parametrize("unit", [1, 0.001])
def test_a_watertight_vase_120_mm_high_with_2_mm_walls(unit):
    bpy.context.scene.unit_settings.scale_length = unit
    done("delete_objects", object_names=["Cube"])
    outline = [[0.25, 0], [0.4, 0.3], [0.17, 0.78], [0.26, 1]]
    done("create_screw_profile", profile=outline, name="Vase", curved=True)
    size = done("set_dimensions_mm", object_name="Vase", height_mm=120)["dimensions_mm"]
    assert "note" not in done("add_wall_thickness", object_name="Vase", thickness_mm=2)
    report = done("check_manifold", object_name="Vase")
    assert (report["printable"], report["watertight"], report["shells"]) == (True, True, 1)
    assert report["dimensions_mm"] == size == pytest.approx([96, 96, 120], abs=0.002)
    assert report["thinnest_wall_mm"] == pytest.approx(2, abs=0.03)
    surface = surface_in_mm("Vase")
    for height in range(4, 118, 3):
        way = Vector((math.cos(height), math.sin(height), 0))
        assert wall_behind(surface, way * 200 + Vector((0, 0, height)), -way) == pytest.approx(2, abs=0.03)
    assert wall_behind(surface, (5, 3, -50), (0, 0, 1)) == pytest.approx(2, abs=0.01)
    assert surface.ray_cast(Vector((1, 2, 200)), Vector((0, 0, -1)))[0].z == pytest.approx(2, abs=0.01)


def test_walls_are_even_on_a_stretched_mirrored_solid():
    cube().scale = (-0.05, 0.02, 0.01)
    twin = bpy.data.objects.new("Twin", cube().data)
    twin.use_fake_user = True
    box = done("add_wall_thickness", object_name="Cube", thickness_mm=3, open_side="TOP")
    assert (box["dimensions_mm"], box["thinnest_wall_mm"]) == ([100, 40, 20], pytest.approx(3, abs=0.01))
    assert box["volume_mm3"] == pytest.approx(100 * 40 * 20 - 94 * 34 * 17, rel=1e-3)
    assert len(bpy.data.objects["Twin"].data.polygons) == 6
    assert "no room" in refused("add_wall_thickness", object_name="Cube", thickness_mm=3)


def test_hollowing_a_rounded_solid_and_thickening_a_sheet():
    done("set_dimensions_mm", object_name="Cube", width_mm=40)
    done("add_modifier", object_name="Cube", type="BEVEL", settings={"width": 0.001})
    done("add_wall_thickness", object_name="Cube", thickness_mm=3)
    report = done("check_manifold", object_name="Cube")
    assert (report["problems"], report["shells"], report["thinnest_wall_mm"]) == ([], 2, pytest.approx(3, abs=0.05))
    done("create_object", type="PLANE", name="Card", size=0.05, location=[1, 0, 0])
    assert done("add_wall_thickness", object_name="Card", thickness_mm=1)["volume_mm3"] == pytest.approx(2500, rel=1e-3)


def test_a_thin_stem_stays_solid_and_a_wide_lip_keeps_its_thickness():
    glass = [[0.03, 0], [0.0015, 0.006], [0.0015, 0.054], [0.03, 0.078], [0.026, 0.12]]
    trumpet = [[0.02, 0], [0.02, 0.1], [0.07, 0.12]]
    for row, (outline, expected) in enumerate([(glass, "left solid"), (trumpet, "mm larger")]):
        name = done("create_screw_profile", profile=outline, location=[5, row, 0])["name"]
        assert expected in done("add_wall_thickness", object_name=name, thickness_mm=2)["note"]
        assert done("check_manifold", object_name=name, min_wall_mm=1.9)["problems"] == []


def test_sizes_are_along_the_worlds_axes_and_the_base_stays():
    bpy.context.scene.unit_settings.scale_length = 0.01
    cube().parent, cube().hide_viewport = bpy.data.objects["Light"], True
    cube().parent.rotation_euler, cube().parent.scale = (math.pi / 2, 0, 0), (1, 2, 3)
    assert done("set_dimensions_mm", object_name="Cube", height_mm=80)["dimensions_mm"] == pytest.approx([40, 120, 80])
    cube().hide_viewport, cube().rotation_euler = False, (0.3, 0.2, 0.1)
    bpy.context.view_layer.update()
    base = min((cube().matrix_world @ v.co).z for v in cube().data.vertices)
    result = done("set_dimensions_mm", object_name="Cube", width_mm=10, depth_mm=20, height_mm=30)
    assert result["dimensions_mm"] == pytest.approx([10, 20, 30], abs=0.002)
    assert min((cube().matrix_world @ v.co).z for v in cube().data.vertices) == pytest.approx(base, abs=1e-4)


def test_problems_are_named_with_their_remedies():
    def problems(name="Cube", **arguments):
        return " ".join(done("check_manifold", object_name=name, **arguments)["problems"])

    bpy.ops.object.mode_set(mode="EDIT")
    assert done("check_manifold", object_name="Cube")["volume_mm3"] == pytest.approx(8e9)
    bpy.ops.object.mode_set(mode="OBJECT")
    cube().scale.z = 0.0002
    assert "thinnest wall is 0.4 mm" in problems()
    cube().scale.z = 1
    cube().data.flip_normals()
    assert "inside out" in problems()
    cube().data.flip_normals()
    cube().modifiers.new("Overlap", "ARRAY").relative_offset_displace = (0.5, 0.4, 0.3)
    assert "pass through" in problems()
    done("create_object", type="PLANE", name="Sheet", location=[20, 0, 0])
    assert "4 edges border a hole" in problems("Sheet")


def test_bad_input():
    done("create_object", type="PLANE", name="Sheet", location=[20, 0, 0])
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Void", bpy.data.meshes.new("Void")))
    for tool, name, arguments, expected in [
        ("check_manifold", "Camera", {}, "needs MESH"),
        ("check_manifold", "Void", {}, "no faces"),
        ("set_dimensions_mm", "Cube", {}, "needs width_mm"),
        ("set_dimensions_mm", "Cube", {"width_mm": 1, "depth_mm": 2, "keep_proportions": True}, "only one"),
        ("set_dimensions_mm", "Sheet", {"height_mm": 5}, "no extent along Z"),
        ("add_wall_thickness", "Void", {"thickness_mm": 1}, "no faces"),
        ("add_wall_thickness", "Cube", {"thickness_mm": 0}, "greater than 0"),
        ("add_wall_thickness", "Cube", {"thickness_mm": 0.002}, "too thin"),
        ("add_wall_thickness", "Cube", {"thickness_mm": 1200}, "no room"),
        ("add_wall_thickness", "Cube", {"thickness_mm": 9000}, "no room"),
    ]:
        assert expected in refused(tool, object_name=name, **arguments)
