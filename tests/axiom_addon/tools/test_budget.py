import bpy
import pytest
from support.fingerprint import fingerprint
from support.shots import save_map
from support.steps import refused, run, succeed, undo

pytestmark = pytest.mark.usefixtures("scene")
GROWTH = {
    "faces": ("create_object", {"type": "SPHERE", "segments": 16}),
    "objects": ("duplicate_object", {"object_name": "Cube", "count": 5}),
    "instances": ("scatter_instances", {"surface_object_name": "Cube", "object_names": ["Tree"], "count": 40}),
    "subdivision_level": ("add_modifier", {"object_name": "Cube", "type": "SUBSURF", "settings": {"levels": 3}}),
}


def usage():
    return succeed("get_scene_budget")["usage"]


def estimate(name, arguments):
    return succeed("estimate_operation_cost", tool=name, args=arguments)


@pytest.mark.parametrize("limited", GROWTH)
def test_an_estimate_is_what_the_step_costs_and_one_more_is_refused(limited):
    name, arguments = GROWTH[limited]
    if limited == "instances":
        succeed("create_object", type="CONE", name="Tree", location=[5, 0, 0])
    total = usage()[limited] + estimate(name, arguments)["cost"][limited]
    succeed("set_generation_budget", **{f"max_{limited}": total - 1})
    assert estimate(name, arguments)["fits"] is False
    assert f"max_{limited} is {total - 1}" in refused(name, **arguments)
    succeed("set_generation_budget", **{f"max_{limited}": total})
    assert estimate(name, arguments)["fits"] is True
    succeed(name, **arguments)
    assert usage()[limited] == total


def test_an_unknown_cost_is_called_so_and_measured_afterwards():
    code = "import bpy\nfor n in range(3):\n    bpy.ops.mesh.primitive_monkey_add(location=(3 * n + 3, 0, 0))"
    succeed("set_generation_budget", max_faces=1_000)
    assert estimate("execute_code", {"code": code}) == {
        "fits": "unknown", "cost": "unknown", "unknown": ["execute_code"], "exceeds": []
    }  # fmt: skip
    before = fingerprint()
    report = run(code)
    assert (report["status"], "max_faces" in report["hints"][0], fingerprint() == before) == ("blocked", True, True)


def test_what_the_guard_finds_too_heavy_does_not_fit_without_a_budget_either():
    arguments = {"object_name": "Cube", "type": "SUBSURF", "settings": {"levels": 11}}
    assert estimate("add_modifier", arguments)["fits"] is False
    assert "faces" in refused("add_modifier", **arguments)


def test_the_steps_of_a_batch_add_up():
    steps = [{"tool": "create_object", "args": {"type": "CUBE", "location": [3 * n, 5, 0]}} for n in range(3)]
    succeed("set_generation_budget", max_objects=5)
    assert estimate("run_batch", {"steps": steps[:2]})["fits"] is True
    assert estimate("run_batch", {"steps": steps})["fits"] is False
    assert "max_objects" in refused("run_batch", steps=steps)


def test_a_scene_over_its_budget_can_be_worked_on_but_not_grow():
    assert succeed("set_generation_budget", max_objects=1)["exceeded"] == ["objects"]
    succeed("transform_object", object_name="Cube", location=[1, 0, 0])
    assert "max_objects" in refused("create_object", type="CUBE")
    succeed("delete_objects", object_names=["Light"])
    assert usage()["objects"] == 2


def test_renders_and_textures_keep_to_it(tmp_path):
    succeed("set_generation_budget", max_render_pixels=10_000, max_texture_size=2)
    assert "max_render_pixels" in refused("start_render")
    assert "max_render_pixels" in refused("set_render_settings", width=200, height=200)
    wood = save_map(tmp_path / "wood.png", (1, 0, 0))
    assert "max_texture_size" in refused("create_pbr_material_from_textures", base_color=wood, named_paths=[wood])


def test_a_budget_is_saved_with_the_scene_and_can_be_undone_or_reset(tmp_path):
    succeed("set_generation_budget", max_faces=100)
    succeed("set_generation_budget", max_objects=9)
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "game.blend"), copy=True)
    assert undo() and succeed("get_scene_budget")["limits"] == {"max_faces": 100}
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert succeed("get_scene_budget")["remaining"] == {"objects": 6, "faces": 94}
    assert succeed("set_generation_budget", reset=True)["limits"] == {}


def test_an_audit_names_the_weight_and_the_waste(tmp_path):
    succeed("create_object", type="SPHERE", name="Ball", location=[3, 0, 0])
    wood = save_map(tmp_path / "wood.png", (1, 0, 0))
    succeed("create_pbr_material_from_textures", object_name="Ball", base_color=wood, named_paths=[wood])
    bpy.data.meshes.new("Forgotten")
    audit = succeed("audit_scene_resources")
    assert [entry["name"] for entry in audit["heaviest_objects"]] == ["Ball", "Cube"]
    assert (audit["largest_textures"][0]["pixels"], audit["unused"]["meshes"]) == ([4, 4], ["Forgotten"])
