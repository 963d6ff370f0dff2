"""Whole tasks, done with tools alone and with no warning."""

import bpy
import numpy as np
import pytest
from PIL import Image
from support.measuring import box, centre, near
from support.pixels import front_view
from support.steps import done, succeed


@pytest.fixture(autouse=True)
def without_the_cube(scene):
    succeed("delete_objects", object_names=["Cube"])


def test_a_wooden_table_turns_between_two_chairs():
    done("create_object", type="PLANE", name="Floor", size=12, color="#b8b2a8")
    leg = {"name": "Leg", "relation": "UNDER", "at": "CORNERS"}
    top = {"name": "Top", "type": "CYLINDER", "size": [1.1, 1.1, 0.04]}
    done("model_from_scratch", name="Table", parts=[top, leg | {"size": [0.06, 0.06, 0.71], "inset": 0.05}])
    back = {"name": "Back", "size": [0.42, 0.03, 0.45], "relation": "ON", "at": "BACK"}
    seat = {"name": "Seat", "size": [0.42, 0.42, 0.04]}
    done("model_from_scratch", name="Chair", parts=[seat, leg | {"size": [0.04, 0.04, 0.42]}, back], location=[3, 0, 0])
    done("colorize_from_scratch", style="WOOD", object_names=["Table", "Chair"])
    sides = {"relation": "LEFT_AND_RIGHT", "gap": 0.05, "face_target": True}
    done("place_object", object_name="Chair", target_object_name="Table", **sides)
    done("animate_from_scratch", object_name="Table", motion="TURNTABLE", frame_start=1, frame_end=96)
    done("frame_subject", object_names=["Table", "Chair", "Chair.001"])
    done("setup_three_point_lighting", object_names=["Table", "Chair", "Chair.001"], other_lights="HIDE")
    assert not succeed("find_problems")["problems"]
    x, y, z = centre("Table Leg")
    bpy.context.scene.frame_set(25)
    assert list(centre("Table Leg")) == near([-y, x, z], 0.01)
    assert [box(name)[2] for name in ("Table Leg", "Chair Leg", "Chair Leg.007")] == near([0, 0, 0])


@pytest.mark.full
def test_a_vase_measures_the_same_after_a_trip_through_stl(tmp_path):
    profile = [[0.03, 0], [0.05, 0.04], [0.025, 0.1], [0.035, 0.13]]
    done("create_screw_profile", name="Vase", profile=profile, curved=True)
    done("set_dimensions_mm", object_name="Vase", height_mm=120)
    done("add_wall_thickness", object_name="Vase", thickness_mm=2)
    file = {"path": str(tmp_path / "vase.stl"), "named_paths": [tmp_path]}
    done("export_file", **file)
    triangles = np.frombuffer((tmp_path / "vase.stl").read_bytes()[84:], "(4,3)f4,u2")["f0"][:, 1:]
    assert np.ptp(triangles[..., 2]) == pytest.approx(120, abs=0.05)
    (name,) = done("import_file", **file, location=[0.2, 0, 0])["objects"]
    checked = done("check_manifold", object_name=name)
    assert (checked["watertight"], checked["thinnest_wall_mm"]) == (True, pytest.approx(2, abs=0.1))
    assert box(name)[5] - box(name)[2] == pytest.approx(0.12, abs=1e-4)


@pytest.mark.full
def test_a_textured_crate_survives_gltf(tmp_path):
    planks = np.array([[[150, 100, 50]] * 32, [[60, 35, 15]] * 32], "u1").repeat(4, axis=0)
    Image.fromarray(np.tile(planks, (4, 1, 1))).save(tmp_path / "planks.png")
    done("create_object", type="CUBE", name="Crate", size=2)
    done("inset_faces", object_name="Crate", direction="ALL", individual=True, thickness=0.2, depth=-0.06)
    done("unwrap_object", object_name="Crate", method="CUBE", tile_size=2)
    done("assign_image_texture", object_name="Crate", path=str(tmp_path / "planks.png"), named_paths=[tmp_path])
    before = front_view()
    done("export_file", path=str(tmp_path / "crate.glb"), named_paths=[tmp_path])
    (tmp_path / "planks.png").unlink()
    bpy.ops.wm.read_factory_settings(use_empty=True)
    assert done("import_file", path=str(tmp_path / "crate.glb"), named_paths=[tmp_path])["dimensions"] == near([2] * 3)
    assert done("check_manifold", object_name="Crate")["watertight"]
    assert (before.std() > 0.05, np.abs(front_view() - before).mean() < 0.01) == (True, True)
