import bpy
import pytest
from support.steps import done, names, refused, succeed, undo

pytestmark = pytest.mark.usefixtures("scene")


@pytest.fixture(params=[1, 0.01])
def crate(request, scene):
    bpy.context.scene.unit_settings.scale_length = request.param
    succeed("delete_objects", object_names=["Cube"])
    succeed(
        "create_object",
        type="CUBE",
        name="Crate",
        dimensions=[0.6, 0.4, 0.2],
        location=[5, 0, 0.1],
        rotation=[0, 0, 30],
    )
    anchors = {"corner": [0.3, 0.2, 0.1]}
    succeed(
        "register_component", component_id="crate", object_name="Crate", dimensions_m=[0.6, 0.4, 0.2], anchors=anchors
    )


def place(name, **terms):
    return succeed("instantiate_component", component_id="crate", instance_id=name, **terms)


def test_instances_share_the_mesh_snap_by_anchors_and_keep_their_own_colours(crate):
    first = place("One", color="red")
    second = place("Two", target_object_name="One", rotation=[0, 0, 90], color="blue")
    third = place("Three", anchor="left", target_object_name="One", target_anchor="corner")
    assert first["bounds"] == {
        "min": pytest.approx([-0.3, -0.2, 0], abs=1e-4),
        "max": pytest.approx([0.3, 0.2, 0.2], abs=1e-4),
    }
    assert second["bounds"]["min"] == pytest.approx([-0.2, -0.3, 0.2], abs=1e-4)
    assert third["location"] == pytest.approx([0.6, 0.2, 0.2], abs=1e-4)
    items = [bpy.data.objects[name] for name in ("Crate", "One", "Two", "Three")]
    assert len({item.data for item in items}) == 1
    colours = [item.active_material and item.active_material.diffuse_color[:3] for item in items]
    assert colours == [None, (1, 0, 0), (0, 0, 1), None]
    undo()
    assert "Three" not in names()


def test_a_tilted_instance_stands_on_its_lowest_point(crate):
    place("Tilted", location=[0, 0, 1], rotation=[25, 10, 60])
    item, unit = bpy.data.objects["Tilted"], bpy.context.scene.unit_settings.scale_length
    assert min((item.matrix_world @ vertex.co).z for vertex in item.data.vertices) * unit == pytest.approx(1, abs=1e-4)


def test_a_wrong_size_or_a_taken_id_is_refused(crate):
    place("One")
    stated = {"component_id": "box", "object_name": "Crate", "dimensions_m": [6, 4, 2]}
    assert "measures [0.6, 0.4, 0.2]" in refused("register_component", **stated)
    assert "is taken" in refused("register_component", **stated | {"component_id": "crate", "object_name": "One"})
    assert "is taken" in refused("instantiate_component", component_id="crate", instance_id="One")
    assert "'bottom'" in refused("instantiate_component", component_id="crate", instance_id="Two", anchor="botom")
    succeed("transform_object", object_name="Crate", scale=[2, 2, 2])
    assert "measures" in refused("instantiate_component", component_id="crate", instance_id="Two")
    succeed("delete_objects", object_names=["Crate"])
    assert "has been deleted" in refused("instantiate_component", component_id="crate", instance_id="Two")


def test_the_same_relief_needs_less_the_further_away_it_is():
    camera, found = bpy.context.scene.camera, []
    camera.rotation_euler = (1.5708, 0, 0)
    for distance in (5, 30, 400):
        camera.location = (0, -1 - distance, 0)
        found.append(done("recommend_multiscale_detail", object_name="Cube", feature_size_mm=200, depth_mm=40))
    assert [advice["method"] for advice in found] == ["GEOMETRY", "DISPLACEMENT", "BUMP"]
    assert found[0]["feature_pixels"] == pytest.approx(0.2 / 5 * 50 / 36 * 1920, rel=0.01)


@pytest.mark.parametrize("unit", [1, 0.01])
def test_relief_as_geometry_has_its_depth_in_metres(unit):
    bpy.context.scene.unit_settings.scale_length = unit
    succeed("create_object", type="PLANE", name="Ground", location=[9, 0, 0], size=1)
    succeed("transform_object", object_name="Ground", scale=[3, 3, 3])
    succeed("apply_multiscale_detail", object_name="Ground", feature_size_mm=200, depth_mm=50, method="GEOMETRY")
    assert 0.04 < succeed("get_object", object_name="Ground")["dimensions"][2] <= 0.0501


@pytest.mark.parametrize(("method", "node"), [("DISPLACEMENT", "DISPLACEMENT"), ("BUMP", "BUMP")])
def test_finer_relief_goes_into_the_material(method, node):
    done("apply_multiscale_detail", object_name="Cube", feature_size_mm=300, depth_mm=10, method=method)
    cube = bpy.data.objects["Cube"]
    assert node in {entry.type for entry in cube.active_material.node_tree.nodes}
    assert len(cube.modifiers) == (method == "DISPLACEMENT")
    assert "Use BUMP" in refused(
        "apply_multiscale_detail", object_name="Cube", feature_size_mm=1, depth_mm=1, method="GEOMETRY"
    )
