import json
import shutil
import subprocess
import sys

import bpy
import pytest
from axiom.axiom_addon.execution.pipeline import StartedCall
from axiom.axiom_addon.execution.request import Request
from axiom.axiom_addon.inspection.fingerprint import fingerprint as scene_key
from axiom.core.home import home
from PIL import Image
from support.fingerprint import fingerprint
from support.steps import call, names, refused, run, succeed, undo, user_adds

pytestmark = pytest.mark.usefixtures("scene")


def block(name, x=4):
    return {"id": name, "op": "create_object", "params": {"type": "CUBE", "name": name, "location": [x, 0, 0]}}


THREE = [block("A", 4), block("B", 8), block("C", 12)]
BROKEN = {"id": "paint", "op": "set_color", "params": {"object_name": "Ghost", "color": "red"}}


@pytest.fixture
def folder(scene, tmp_path):
    succeed("create_generation_project", project_dir=str(made := tmp_path / "Café 計画"), seed=7, named_paths=[made])
    return made


def at(folder):
    return {"project_dir": str(folder), "named_paths": [folder]}


def plan(*stages, **more):
    return succeed("add_generation_stages", stages=list(stages), **more)


def states(**where):
    return [stage["state"] for stage in succeed("open_generation_project", **where)["stages"]]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_stages_run_once_each_as_an_undo_step_and_a_finished_project_does_nothing(folder):
    plan(*THREE)
    assert succeed("run_generation_project", max_stages=1)["next_stage"] == {"id": "B", "state": "pending"}
    report = call("run_generation_project")
    assert (report["result"]["ran"], report["changes"]["added"][:2]) == (2, ["B", "C"])
    before, stored = fingerprint(), files_in(folder)
    again = call("run_generation_project")
    assert (again["status"], again["result"]["ran"], again["audit"]["undo_step"]) == ("ok", 0, None)
    assert (fingerprint(), files_in(folder), bpy.data.filepath) == (before, stored, "")
    assert json.loads((folder / "project.json").read_bytes())["version"] == 1
    undo()
    assert names() == ["A", "B", "Camera", "Cube", "Light"]


def test_a_failed_stage_stops_it_until_it_is_named_or_replaced(folder):
    plan(block("A"), BROKEN, block("B", 8))
    assert "'paint' failed, and the 1 before" in call("run_generation_project")["hints"][0]
    assert states() == ["done", "failed", "pending"]
    user_adds("Ghost")
    assert "no object named 'Ghost'" in refused("run_generation_project")
    assert "no stage named 'pain'" in refused("run_generation_project", retry_stage_ids=["pain"])
    assert "is finished" in refused("add_generation_stages", stages=[], replace_stage_ids=["A"])
    plan(BROKEN | {"params": {"object_name": "Box", "color": "red"}}, replace_stage_ids=["paint"])
    assert call("run_generation_project")["status"] == "error"
    succeed("create_object", type="CUBE", name="Box", location=[0, 9, 0])
    assert succeed("run_generation_project", retry_stage_ids=["paint"])["finished"]
    assert bpy.data.objects["Box"].color[:3] == (1, 0, 0)


def test_new_stages_keep_their_order_around_one_that_replaces_another(folder):
    plan(*THREE)
    plan(block("before"), block("B"), block("last"), replace_stage_ids=["A", "B"])
    assert [stage["id"] for stage in succeed("open_generation_project")["stages"]] == ["before", "B", "C", "last"]


def test_a_scene_stays_its_projects_through_saving_and_moving(folder, tmp_path):
    Image.new("RGB", (2, 2), "red").save(folder / "red é.png")
    params = {"material_name": "Red", "object_name": "Cube", "base_color": str(folder / "red é.png")}
    plan({"id": "red", "op": "create_pbr_material_from_textures", "params": params}, *THREE)
    assert str(tmp_path) not in (folder / "project.json").read_text(encoding="utf-8")
    succeed("run_generation_project", max_stages=2)
    key = scene_key()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mine.blend"))
    moved = shutil.move(folder, tmp_path / "else where")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "checkpoints/latest.blend"))
    assert (bpy.data.images["red é.png"].size[0], scene_key(), states()[:3]) == (2, key, ["done", "done", "pending"])
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "mine.blend"))
    assert "Give project_dir" in refused("run_generation_project")
    assert succeed("run_generation_project", **at(moved))["ran"] == 2
    assert bpy.data.images["red é.png"].pixels[:3] == (1, 0, 0)
    assert not folder.exists()


def test_another_scene_is_refused_unless_it_is_confirmed(folder):
    plan(*THREE)
    succeed("run_generation_project", max_stages=1)
    bpy.ops.wm.read_factory_settings()
    user_adds("Mine")
    assert "not that of the project" in refused("run_generation_project", **at(folder))
    assert "not that of the project" in refused("create_checkpoint", **at(folder))
    note = succeed("run_generation_project", confirm_scene=True, **at(folder))["note"]
    assert names() == ["B", "C", "Camera", "Cube", "Light", "Mine"]
    succeed("rollback_checkpoint", checkpoint=note.split()[-1].strip("."), confirm_restore=True)
    assert names() == ["A", "Camera", "Cube", "Light"]


def test_an_outdated_scene_is_refused_and_confirming_loads_the_saved_one(folder):
    plan(*THREE)
    bpy.ops.wm.read_factory_settings()  # As each `axiom call` without a file begins.
    succeed("run_generation_project", max_stages=2, **at(folder))
    reached = fingerprint()
    undo()
    assert "lacks stages" in refused("run_generation_project")
    bpy.ops.wm.read_factory_settings()
    assert "lacks stages" in refused("run_generation_project", **at(folder))
    assert succeed("run_generation_project", confirm_scene=True, **at(folder))["ran"] == 1
    undo()
    assert (fingerprint(), len(bpy.data.libraries)) == (reached, 0)


def test_a_rollback_needs_confirming_keeps_the_path_and_is_one_undo(folder, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "mine.blend"))
    bpy.data.materials.new("Spare").use_fake_user = True
    plan(block("A"), {"id": "keep", "op": "create_checkpoint", "params": {"name": "blockout"}}, *THREE[1:])
    succeed("run_generation_project", max_stages=2)
    early, key = fingerprint(), scene_key()
    succeed("run_generation_project")
    late = fingerprint()
    assert "confirm_restore" in refused("rollback_checkpoint", checkpoint="blockout")
    assert "'blockout'" in refused("rollback_checkpoint", checkpoint="blokout", confirm_restore=True)
    assert succeed("rollback_checkpoint", checkpoint="blockout", confirm_restore=True)["stages_done"] == 2
    assert (fingerprint(), scene_key(), bpy.data.filepath) == (early, key, str(path))
    undo()
    assert fingerprint() == late
    assert succeed("run_generation_project")["ran"] == 0
    assert states() == ["done"] * 4


@pytest.mark.full
@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_restored_scene_keeps_its_fake_users(folder, tmp_path, is_compressed):
    for item in (bpy.data.actions.new("Walk"), bpy.data.meshes.new("Spare"), bpy.data.meshes["Cube"]):
        item.use_fake_user = True
    bpy.data.texts.new("Notes")
    path = folder / succeed("create_checkpoint", name="one")["file"]
    if is_compressed:  # As when the user has opened it, and saved it again.
        bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True, copy=True)
    succeed("rollback_checkpoint", checkpoint="one", confirm_restore=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "mine.blend"))
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    data = bpy.data
    assert (data.actions.keys(), data.meshes.keys(), data.texts.keys()) == (["Walk"], ["Cube", "Spare"], ["Notes"])
    assert (data.meshes["Cube"].use_fake_user, data.lights[0].use_fake_user) == (not is_compressed, False)


@pytest.mark.parametrize("damage", [b"", b"BLENDER-v402 and no more"])
def test_a_damaged_checkpoint_costs_nothing(folder, damage):
    (folder / succeed("create_checkpoint", name="one")["file"]).write_bytes(damage)
    stored = files_in(folder)
    assert "damaged" in refused("rollback_checkpoint", checkpoint="one", confirm_restore=True)
    assert files_in(folder) == stored


def test_a_script_goes_on_safely_after_restoring_freed_its_scene(folder):
    succeed("create_checkpoint", name="one")
    restore = "tools.rollback_checkpoint(checkpoint='one', confirm_restore=True)"
    is_sound = "bpy.context.window.id_data in (bpy.context.scene, bpy.context.window_manager)"
    assert run(f"{restore}; result = {is_sound}")["result"] is True


def test_a_script_that_fails_takes_back_the_projects_files_too(folder, tmp_path):
    stored = files_in(folder)
    work = f"tools.add_generation_stages({THREE}); tools.run_generation_project(); tools.create_checkpoint()"
    assert run(f"{work}; 1 / 0")["rolled_back"]
    assert files_in(folder) == stored
    assert run(work)["status"] == "ok"
    assert (states(), names()[:3]) == (["done"] * 3, ["A", "B", "C"])
    assert run(f"tools.create_generation_project({str(tmp_path)!r}); 1 / 0", named_paths=(tmp_path,))["rolled_back"]
    assert not (tmp_path / "project.json").exists()


def test_the_seed_decides_what_is_random(tmp_path):
    def key_with(seed, name):
        bpy.ops.wm.read_factory_settings()
        succeed("create_generation_project", seed=seed, **at(tmp_path / name))
        plan({"id": "grain", "op": "add_micro_surface_detail", "params": {"object_name": "Cube"}})
        succeed("run_generation_project")
        return scene_key()

    assert key_with(1, "a") == key_with(1, "b") != key_with(2, "c")


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ({"op": "execute_code", "params": {"code": "1"}}, "never raw code"),
        ({"op": "run_batch", "params": {"steps": []}}, "never raw code"),
        ({"op": "creat_object"}, "create_object"),
        ({"op": "create_object", "params": {"type": "CUBE", "sise": 1}}, "Did you mean size"),
        ({"id": "A"}, "is taken"),
        ({"id": ""}, "1 to 100"),
        ({"params": {"type": "CUBE", "api_key": "hunter2hunter2"}}, "never stored"),
        ({"params": {"type": "CUBE", "name": "sk-ant-hunter2hunter2hunter2hunter2"}}, "never stored"),
        ({"op": "import_file", "params": {"path": "https://x.invalid/a.glb?X-Amz-Signature=hunter2"}}, "never stored"),
        ({"op": "add_modifier", "params": json.loads('{"settings":' * 20 + "1" + "}" * 20)}, "nested"),
    ],
)
def test_a_bad_stage_stores_none_and_repeats_no_secret(folder, stage, cause):
    stored = files_in(folder)
    message = refused("add_generation_stages", stages=[block("A"), block("B") | stage])
    assert (message.startswith("Stage 2"), cause in message, files_in(folder) == stored) == (True, True, True), message
    assert "hunter2" not in message + (home() / "logs/audit.jsonl").read_text(encoding="ascii")


def test_a_plan_from_somebody_else_gets_no_code_and_no_files(folder, tmp_path):
    def with_stage(op, **params):
        content = json.loads((path := folder / "project.json").read_bytes())
        content["stages"] = [{"id": op, "detail_level": "macro", "op": op, "params": params}]
        content["checkpoints"] = [{"id": "x", "name": "x", "file": "../x.blend", "time": "", "stages_done": 0}]
        path.write_text(json.dumps(content, indent=1), encoding="utf-8-sig", newline="\r\n")

    with_stage("execute_code", code="bpy.data.objects['Cube'].name = 'Owned'")
    assert "never raw code" in refused("run_generation_project")
    with_stage("save_file", path=str(target := tmp_path / "x.blend"))
    assert "Write this file?" in refused("run_generation_project")
    assert (target.exists(), states()) == (False, ["pending"])
    assert "leads out of" in refused("rollback_checkpoint", checkpoint="x", confirm_restore=True)
    stage = {"id": "save_file", "op": "save_file", "params": {"path": str(target)}}
    plan(stage, replace_stage_ids=["save_file"], named_paths=[target])
    assert succeed("run_generation_project")["finished"] == target.exists() is True


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ("[" * 99_999, "damaged"),
        ('{"version": 1}', "id is missing"),
        ('{"version": 2}', "Update Axiom"),
    ],
    ids=range(5),
)
def test_a_plan_that_cannot_be_read_is_left_alone(folder, content, cause):
    (folder / "project.json").write_text(content)
    assert cause in refused("run_generation_project", **at(folder))
    assert "holds a project already" in refused("create_generation_project", **at(folder))
    assert (folder / "project.json").read_text() == content


def test_the_lock_keeps_out_other_requests_and_processes_and_stop_frees_it(folder):
    plan(*THREE)
    started = StartedCall("run_generation_project", {}, Request("panel"), approved=frozenset(), can_ask=False)
    assert (started.is_done(), started.progress()) == (False, ("Stage 3 of 3: C", 2 / 3))
    assert "Another Blender or request" in refused("add_generation_stages", stages=[block("D")])
    probe = "import sys, pathlib, axiom.storage.records as r; sys.exit(r.is_locked(pathlib.Path(sys.argv[1])))"
    assert subprocess.run([sys.executable, "-P", "-c", probe, folder]).returncode == 1
    started.cancel()
    assert states() == ["done", "done", "pending"]
    assert succeed("run_generation_project")["ran"] == 1


@pytest.mark.full
@pytest.mark.parametrize("way", ["one", "latest", "confirm_scene"])
def test_the_scene_that_a_restoring_replaces_is_kept(folder, way):
    succeed("create_checkpoint", name="one")
    plan(*THREE[:2])
    succeed("run_generation_project")
    undo()
    user_adds("Mine")
    if way == "confirm_scene":
        succeed("run_generation_project", confirm_scene=True)
    else:
        succeed("rollback_checkpoint", checkpoint=way, confirm_restore=True)
    assert "Mine" not in names()
    assert succeed("rollback_checkpoint", checkpoint="Before a rollback", confirm_restore=True)["stages_done"] == 1
    assert names() == ["A", "Camera", "Cube", "Light", "Mine"]
    records = json.loads((folder / "project.json").read_bytes())["checkpoints"]
    last_stage = next(record["id"] for record in records if record["stages_done"] == 2)
    succeed("rollback_checkpoint", checkpoint=last_stage, confirm_restore=True)
    assert names() == ["A", "B", "Camera", "Cube", "Light"]
