import math

import bpy
import numpy as np
import pytest
from mathutils import Vector
from support.node_scenes import link_a_cube, put_away, rendered
from support.steps import done, names, refused, succeed, undo

pytestmark = pytest.mark.usefixtures("ground")


@pytest.fixture
def ground(scene):
    done("create_object", type="PLANE", name="Ground", size=10, location=[0, 0, -1])
    done("create_object", type="CUBE", name="Rock", size=0.2, location=[20, 0, 0], color="red")


def scatter(count=50, tool=done, **more):
    return tool(
        "scatter_instances", **{"surface_object_name": "Ground", "object_names": ["Rock"], "count": count, **more}
    )


def copies(name="Rock Scatter"):
    """The mesh's name and the matrix of each copy in the evaluated scene."""
    return [
        (copy.object.data.name, copy.matrix_world.copy())
        for copy in bpy.context.evaluated_depsgraph_get().object_instances
        if copy.is_instance and copy.parent.name == name and copy.object.type == "MESH"
    ]


def places(name="Rock Scatter"):
    return np.array([matrix.translation for _, matrix in copies(name)])


def test_exactly_500_rocks_lie_on_terrain_made_with_tools_alone():
    done("delete_objects", object_names=["Cube", "Ground", "Rock"])
    done("create_object", type="GRID", name="Terrain", size=20, color="olive")
    done("add_geometry_nodes_modifier", object_name="Terrain")
    hills = [
        {"op": "ADD", "type": "Noise Texture", "inputs": {"Scale": 0.2}},
        {"op": "ADD", "type": "Vector Math", "properties": {"operation": "MULTIPLY"}, "inputs": {"1": [0, 0, 5]}},
        {"op": "ADD", "type": "Set Position"},
        {"op": "LINK", "from_node": "Noise Texture", "to_node": "Vector Math"},
        {"op": "LINK", "from_node": "Vector Math", "to_node": "Set Position", "to_socket": "Offset"},
        {"op": "LINK", "from_node": "Group Input", "to_node": "Set Position"},
        {"op": "LINK", "from_node": "Set Position", "to_node": "Output"},
    ]
    done("edit_node_tree", tree_type="GEOMETRY", object_name="Terrain", edits=hills)
    done("create_object", type="ICO_SPHERE", name="Rock", dimensions=[0.5, 0.4, 0.3], segments=8, color="gray")
    result = scatter(500, surface_object_name="Terrain", scale_range=[0.5, 1.5], random_rotation="ALL")
    points = places()
    assert len(points) == len(np.unique(points, axis=0)) == result["instances"] == 500
    assert done("get_object", object_name=result["name"])["instances"] == 500
    terrain = bpy.data.objects["Terrain"]
    assert max((terrain.closest_point_on_mesh(point)[1] - Vector(point)).length for point in points) < 0.05
    assert np.ptp(points[:, 2]) > 1
    scales = [matrix.to_scale().x for _, matrix in copies()]
    assert (min(scales), max(scales)) == pytest.approx((0.5, 1.5), abs=0.03)


def test_the_copies_render_though_their_source_is_hidden_and_undo_takes_all_back(tmp_path):
    before = names()
    scatter(2000)
    red, green, _ = rendered(tmp_path).transpose(2, 0, 1)
    assert (red > green + 15).mean() > 0.2
    assert bpy.data.objects["Rock"].hide_render
    assert undo()
    assert (names(), bpy.data.objects["Rock"].visible_get(), len(bpy.data.node_groups)) == (before, True, 0)


def test_a_seed_repeats_and_another_differs():
    for name, seed in (("A", 1), ("B", 1), ("C", 2)):
        scatter(name=name, seed=seed, tool=succeed)
    assert (places("A") == places("B")).all()
    assert not np.allclose(places("A"), places("C"))


def test_copies_are_even_by_area_and_not_by_face():
    mesh = bpy.data.objects["Ground"].data
    mesh.clear_geometry()
    mesh.from_pydata([(x, y, 0) for x in (0, 1, 10) for y in (0, 1)], [], [(0, 2, 3, 1), (2, 4, 5, 3)])
    scatter(1000)
    assert (places()[:, 0] < 1).sum() == pytest.approx(100, abs=2)


def test_copies_keep_their_size_on_a_stretched_surface_and_move_with_it():
    done("transform_object", object_name="Ground", scale=[3, 1, 1], rotation=[30, 0, 0])
    done("transform_object", object_name="Rock", scale=[2, 2, 2])
    scatter(align_to_normal=True, anchor="BASE")
    normal = Vector((0, -0.5, math.sqrt(0.75)))
    for _, matrix in copies():
        assert list(matrix.to_scale()) == pytest.approx([2, 2, 2], abs=1e-4)
        assert matrix.col[2].xyz.normalized().dot(normal) == pytest.approx(1)
        assert (matrix.translation - Vector((0, 0, -1))).dot(normal) == pytest.approx(0.2, abs=1e-4)
    before = places()
    bpy.data.objects["Ground"].location.x += 1
    assert np.allclose(places() - before, [1, 0, 0], atol=1e-4)


def test_sources_share_the_count_and_bring_their_children():
    done("create_object", type="CYLINDER", name="Trunk", size=0.2, location=[30, 0, 0])
    done("create_object", type="SPHERE", name="Crown", size=0.5, location=[0, 0, 0.3], segments=8)
    bpy.data.objects["Crown"].parent = bpy.data.objects["Trunk"]
    assert scatter(20, object_names=["Rock", "Trunk"])["count"] == 20
    heights = sorted((name, round(matrix.translation.z, 3)) for name, matrix in copies())
    assert heights == [("Crown", -0.7)] * 10 + [("Rock", -1)] * 10 + [("Trunk", -1)] * 10


def test_spacing_is_in_metres_and_slope_keeps_to_the_top():
    bpy.context.scene.unit_settings.scale_length = 0.5
    result = scatter(20, surface_object_name="Cube", max_slope=45, min_distance=0.1)
    points = places()
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(20)
    assert (distances.min() >= 0.2, result["area_m2"], np.allclose(points[:, 2], 1)) == (True, 1, True)


@pytest.mark.parametrize("how", ["hidden", "disabled", "excluded"])
@pytest.mark.parametrize("name", ["Ground", "Rock"])
def test_a_surface_or_source_that_is_put_away_works(name, how):
    put_away(name, how)
    assert scatter()["instances"] == 50
    assert np.allclose(places()[:, 2], np.full(50, -1))
    assert not bpy.data.objects[name].visible_get()


def test_a_linked_source_or_surface_works(tmp_path):
    link_a_cube(tmp_path)
    assert "not hidden" in scatter(object_names=["Linked"])["note"]
    assert scatter(surface_object_name="Linked")["instances"] == 50


def test_wrong_input_is_refused():
    done("create_object", type="EMPTY", name="Nothing")
    bpy.data.objects["Cube"].scale = (0, 0, 0)
    for arguments, word in (
        ({"count": 0}, "1 to"),
        ({"count": 10**8}, "1 to"),
        ({"object_names": ["Rok"]}, "'Rock'"),
        ({"object_names": []}, "at least one"),
        ({"object_names": ["Ground"]}, "is the surface"),
        ({"object_names": ["Nothing"]}, "no geometry"),
        ({"object_names": ["Cube"]}, "scale of 0"),
        ({"surface_object_name": "Cube"}, "no area"),
        ({"surface_object_name": "Camera"}, "CAMERA"),
        ({"scale_range": [2, 1]}, "least"),
        ({"min_distance": math.nan}, "finite"),
        ({"min_distance": 5}, "Only about"),
        ({"count": 100_000, "min_distance": 5}, "Only about"),
    ):
        assert word in scatter(tool=refused, **arguments)
