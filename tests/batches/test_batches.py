"""One piece of work on many files, from the chat and from the command line."""

import hashlib
import json
import os
import signal
import subprocess
from pathlib import Path

import bpy
import psutil
import pytest
from axiom.axiom_addon.execution.approval_flow import call_with_approvals
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.batches import pool
from axiom.batches.plan import Work, find_files, make_plan
from axiom.batches.run import Batch
from axiom.core.errors import AxiomError
from axiom.safety.policy import Policy
from axiom.storage.buttons import KeptButton, buttons_folder, save_button
from support.commands import AXIOM, axiom, json_lines, wait_until
from support.factory_scene import load_factory_scene
from support.fingerprint import fingerprint
from support.steps import agreeing, call, names, refused, succeed

RENAME = "for item in bpy.data.objects:\n    if not item.library:\n        item.name = 'SM_' + item.name"
RENAMED = ["SM_Camera", "SM_Cube", "SM_Light"]


def save(path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), **{"copy": True, "compress": False} | options)
    return path


def objects_in(path):
    with bpy.data.libraries.load(str(path)) as (found, _):
        return sorted(found.objects)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "Axiom copies" not in path.parts)
    return {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).digest() for path in files}


def run_plan(folder, code=RENAME, *, timeout=30, on_row=lambda _: None, output=None, in_place=False, again=False):
    plan = make_plan([folder], Work(code), output, timeout, in_place=in_place, again=again)
    return {row["file"]: row for row in Batch(plan, pool.Pool(""), on_row=on_row).result().all_rows()}


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


@pytest.fixture
def folder(scene, tmp_path):
    for name in ("a.blend", "b.blend"):
        save(tmp_path / "小道具 é" / name)
    return tmp_path / "小道具 é"


def test_copies_are_right_and_keep_their_paths_while_bad_files_fail_alone(folder, tmp_path):
    image = bpy.data.images.new("Wood", 2, 2)
    image.filepath_raw, image.use_fake_user = str(folder / "maps/wood.png"), True
    image.save()
    with bpy.data.libraries.load(str(folder / "a.blend"), link=True) as (_, wanted):
        wanted.objects = ["Cube"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    save(deep := folder / "sets/Deep.BLEND.blend", copy=False)
    bpy.ops.file.make_paths_relative()
    save(deep, copy=False, compress=True)
    load_factory_scene()
    whole = (folder / "a.blend").read_bytes()
    (folder / "cut.blend").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.blend").touch()
    (folder / "newer.blend").write_bytes(b"BLENDER17-01v0909" + whole[17:])
    (script := tmp_path / "rename.py").write_bytes(RENAME.replace("\n", "\r\n").encode("utf-8-sig"))
    before = contents(folder)

    done = axiom("batch", folder, "--script", script, "--output", out := tmp_path / "far/away", "--json")
    (result,) = json_lines(done)
    assert (done.returncode, result["counts"], contents(folder)) == (1, {"changed": 3, "failed": 3}, before)
    rows = {row["file"]: row for row in result["files"]}
    assert "It is from Blender 9.9" in rows["newer.blend"]["summary"]
    assert all("Blender cannot open it: " in rows[name]["summary"] for name in ("cut.blend", "empty.blend"))
    assert sorted(contents(out)) == ["a.blend", "axiom-batch.json", "b.blend", "sets/Deep.BLEND.blend"]
    assert json.loads((out / "axiom-batch.json").read_bytes())["files"] == result["files"]
    assert ("[6/6]" in done.stderr, objects_in(out / "b.blend")) == (True, RENAMED)
    assert not (out / "sets/Deep.BLEND.blend").read_bytes().startswith(b"BLENDER")  # It is still compressed.
    bpy.ops.wm.open_mainfile(filepath=str(out / "sets/Deep.BLEND.blend"))
    assert names() == ["Cube", *RENAMED]
    assert not bpy.data.objects["Cube"].is_missing
    for item, path in ((bpy.data.images["Wood"], "maps/wood.png"), (bpy.data.libraries[0], "a.blend")):
        assert (item.filepath[:2], Path(bpy.path.abspath(item.filepath)).resolve()) == ("//", folder / path)


def test_in_chat_the_first_result_is_shown_and_one_yes_covers_the_rest(folder):
    (folder / "0 damaged.blend").write_text("no")
    before, scene_before = contents(folder), fingerprint()
    steps = {"steps": [{"tool": "run_on_files", "args": {"paths": [str(folder)], "code": RENAME}}]}
    for is_yes in (False, True):
        asked, request = [], Request("test", Permissions(needs_review=True, named_paths=(folder,)))
        report = call_with_approvals("run_batch", steps, request, lambda need: asked.append(need) or is_yes)  # noqa: B023
        assert (len(asked), (folder / "Axiom copies").exists()) == (1, is_yes)
    assert "Tried on a.blend: modified SM_Camera, SM_Cube, SM_Light (name)" in asked[0].detail
    (result,) = report.result["steps"]
    assert [(row["file"], row["status"]) for row in result["files"]][:2] == [
        ("0 damaged.blend", "failed"),
        ("a.blend", "changed"),
    ]
    assert (objects_in(folder / "Axiom copies/b.blend"), contents(folder)) == (RENAMED, before)
    assert ("0 damaged.blend" in report.findings[0].message, report.audit.undo_step) == (True, None)
    bpy.data.batch_remove(bpy.data.libraries)
    assert fingerprint() == scene_before


def test_a_question_and_a_check_need_no_yes_and_write_nothing(folder):
    before, request = contents(folder), Request("test", Permissions(Policy.READ_ONLY, named_paths=(folder,)))
    given = {"request": request, "paths": [str(folder)]}
    rows = call("run_on_files", code="result = len(bpy.data.objects)", **given)["result"]["files"]
    assert [(row["status"], row["result"]) for row in rows] == [("unchanged", 3)] * 2
    rows = call("run_on_files", check="PRINTER", **given)["result"]["files"]
    assert [row["status"] for row in rows] == [
        "passed" if succeed("check_delivery", target="PRINTER")["passes"] else "has_problems"
    ] * 2
    assert call("run_on_files", code=RENAME, **given)["audit"]["rules_hit"] == ["read_only"]
    assert (contents(folder), len(list(folder.iterdir()))) == (before, 2)


def test_the_guard_holds_and_the_user_is_not_asked_about_a_script_that_fails(folder, tmp_path):
    given = {"paths": [str(folder)], "named_paths": [folder]}
    assert "reads or writes files" in refused("run_on_files", code="bpy.ops.wm.save_mainfile()", **given)
    hidden = f"getattr(bpy.ops.wm, 'save_as_' + 'mainfile')(filepath={str(tmp_path / 'x.blend')!r})"
    assert "failed on each file" in refused("run_on_files", code=hidden, **given)
    assert "Read this file?" in refused("run_on_files", paths=[str(folder)], code=RENAME)
    assert sorted(tmp_path.rglob("*")) == [folder, folder / "a.blend", folder / "b.blend"]


def test_in_place_keeps_a_backup_and_never_does_a_file_twice_by_accident(folder):
    (folder / "b.blend").chmod(0o444)
    (folder / "a.blend").chmod(0o640)
    original = (folder / "a.blend").read_bytes()
    rows = run_plan(folder, in_place=True)
    assert (statuses(rows), "read-only" in rows["b.blend"]["summary"]) == (
        {"a.blend": "changed", "b.blend": "failed"},
        True,
    )
    assert (Path(rows["a.blend"]["backup"]).read_bytes(), (folder / "a.blend").stat().st_mode & 0o777) == (
        original,
        0o640,
    )
    (folder / "b.blend").chmod(0o644)
    rows = run_plan(folder, in_place=True)
    assert ["is_from_earlier_run" in row for row in rows.values()] == [True, False]
    assert [objects_in(folder / name) for name in rows] == [RENAMED, RENAMED]
    assert sorted(path.suffix for path in folder.iterdir()) == [".blend", ".blend", ".blend1", ".blend1"]


@pytest.mark.full
def test_again_repeats_the_work_and_an_unchanged_file_is_not_saved(folder):
    run_plan(folder, in_place=True)
    run_plan(folder, "bpy.data.cameras[0].lens = 20", in_place=True)
    assert "Saved since" in run_plan(folder, in_place=True)["a.blend"]["summary"]
    assert objects_in(folder / "a.blend") == RENAMED
    run_plan(folder, in_place=True, again=True)
    assert objects_in(folder / "a.blend")[0] == "SM_SM_Camera"
    before = contents(folder)
    rows = run_plan(folder, "for item in bpy.data.cameras:\n    item.lens = item.lens", in_place=True)
    assert (set(statuses(rows).values()), contents(folder)) == ({"unchanged"}, before)


def test_a_file_that_is_saved_meanwhile_or_is_open_is_left_alone(folder):
    save(folder / "b.blend", copy=False)
    plan = make_plan([folder], Work(RENAME), None, 30, in_place=True, again=False)
    batch = Batch(plan, pool.Pool(""), lambda: bpy.data.filepath)
    batch.is_done()
    save(folder / "a.blend")
    before = contents(folder)
    first, second = batch.result().all_rows()
    assert ("someone else meanwhile" in first["summary"], "open in this Blender" in second["summary"]) == (True, True)
    assert contents(folder) == before


@pytest.mark.full
def test_a_copy_replaces_only_what_a_batch_wrote(folder, tmp_path):
    run_plan(folder, output=(out := tmp_path / "out"))
    edited = save(out / "b.blend").read_bytes()
    rows = run_plan(folder, RENAME.replace("SM_", "GEO_"), output=out)
    assert (statuses(rows), objects_in(out / "a.blend")[0]) == (
        {"a.blend": "changed", "b.blend": "failed"},
        "GEO_Camera",
    )
    assert (out / "b.blend").read_bytes() == edited


@pytest.mark.full
def test_renaming_in_place_says_whose_links_it_breaks(folder):
    with bpy.data.libraries.load(str(folder / "a.blend"), link=True) as (_, wanted):
        wanted.objects = ["Cube"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    save(folder / "shot.blend")
    rows = run_plan(folder, in_place=True)
    assert rows["shot.blend"]["warnings"][0].startswith("It links Cube from a.blend, where that has now been renamed")
    assert "warnings" not in rows["b.blend"]


@pytest.mark.full
def test_a_crash_a_hang_or_an_error_fails_that_file_alone(folder):
    for name in ("crash", "error", "hang", "loop", "z"):
        save(folder / f"{name}.blend")
    code = """import time
name = bpy.path.basename(bpy.data.filepath)
bpy.data.objects["Cube"].name = "Done"
if name == "error.blend": bpy.data.objects["Gone"]
if name == "loop.blend":
    while True: pass
if name == "hang.blend":
    bpy.data.meshes["Cube"].remesh_voxel_size = 0.0007
    bpy.ops.object.voxel_remesh()
if name == "crash.blend":
    time.sleep(0.9)
"""
    plan = make_plan([folder], Work(code), None, 1, in_place=False, again=False)
    batch, killed = Batch(plan, blenders := pool.Pool("")), []
    while not batch.is_done():
        for busy in blenders._busy:
            state = busy.blender.read(busy.number, "state") or {}
            if busy.task["file"].endswith("crash.blend") and "scripts" in state and not killed:
                killed.append(os.kill(busy.blender._process.pid, signal.SIGSEGV))
    rows = {row["file"]: row["summary"] for row in batch.result().all_rows() if row["status"] == "failed"}
    assert list(rows) == ["crash.blend", "error.blend", "hang.blend", "loop.blend"]
    for summary, words in zip(
        rows.values(), ("Blender crashed", "KeyError", "limit of 1 s at line 9", "time limit"), strict=True
    ):
        assert words in summary
    assert sorted(path.name for path in (folder / "Axiom copies").iterdir()) == [
        "a.blend",
        "axiom-batch.json",
        "b.blend",
        "z.blend",
    ]


@pytest.mark.full(keep_one_in=2)
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_leaves_whole_files_and_goes_on_from_there(folder, tmp_path, ending):
    for number in range(8):
        save(folder / f"c{number}.blend")
    (script := tmp_path / "slow.py").write_text(f"import time\n{RENAME}\ntime.sleep(0.15)")
    arguments = ["batch", folder, "--script", script, "--in-place"]
    # A shell's background job ignores Ctrl+C, and would pass that on to the command.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        [*AXIOM, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=os.environ, text=True
    ) as first:
        assert first.stderr.readline().startswith("[1/10]")
        children = psutil.Process(first.pid).children(recursive=True)
        first.send_signal(ending)
        table = first.communicate()[0]
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    assert ending == signal.SIGKILL or "not run" in table
    assert ending == signal.SIGKILL or not list(folder.glob(".*"))
    second = axiom(*arguments)
    assert (second.returncode, "changed (earlier)" in second.stdout, "changed: 10" in second.stdout) == (0, True, True)
    assert [objects_in(path) for path in folder.glob("[a-z]*.blend")] == [RENAMED] * 10


@pytest.mark.full
def test_a_kept_button_works_on_each_files_selection_and_exports_stay_in_the_output(folder, tmp_path):
    save_button(KeptButton("add_modifier", {"object_name": "Old", "type": "BEVEL"}, "Soften", ["Old"]))
    try:
        done = axiom("batch", folder / "a.blend", "--action", "Soften", "--output", out := tmp_path / "out")
        assert "There is no kept button 'Soft'" in axiom("batch", folder, "--action", "Soft").stderr
    finally:
        for path in buttons_folder().iterdir():
            path.unlink()
    assert done.returncode == 0, done
    bpy.ops.wm.open_mainfile(filepath=str(out / "a.blend"))
    assert [modifier.type for modifier in bpy.data.objects["Cube"].modifiers] == ["BEVEL"]
    code = "tools.export_file(bpy.path.basename(bpy.data.filepath)[0] + '.stl')"
    assert set(statuses(run_plan(folder, code, output=out)).values()) == {"unchanged"}
    assert sorted(path.name for path in out.glob("*.stl")) == ["a.stl", "b.stl"]
    rows = run_plan(folder, f"tools.save_file({str(folder / 'a.blend')!r})", output=out)
    assert "outside the batch's folder" in rows["a.blend"]["summary"]


def test_a_script_that_is_refused_ends_the_command_at_once(folder):
    done = axiom("batch", folder, "--script", "-", input="import subprocess")
    assert (done.returncode, "Line 1: subprocess starts a process" in done.stderr, done.stdout) == (1, True, "")


@pytest.mark.any_bpy
def test_a_search_leaves_out_results_backups_and_links(tmp_path):
    for name in (
        "a.blend",
        "a.blend1",
        ".hidden/b.blend",
        "sub/C.BLEND",
        "done/a.blend",
        "done/axiom-batch.json",
        "out/a.blend",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "link.blend").symlink_to(tmp_path / "a.blend")
    assert find_files([tmp_path, tmp_path / "a.blend"], tmp_path / "out") == [
        tmp_path / "a.blend",
        tmp_path / "sub/C.BLEND",
    ]
    with pytest.raises(AxiomError, match="A copy would replace"):
        make_plan([tmp_path / "sub"], Work("x"), tmp_path / "sub", 30, in_place=False, again=False)


def test_files_take_turns_when_memory_is_short(folder, monkeypatch):
    monkeypatch.setattr(pool, "free_bytes", lambda: 100e6)
    batch = Batch(make_plan([folder], Work(RENAME), None, 30, in_place=False, again=False), blenders := pool.Pool(""))
    most = 0
    while not batch.is_done():
        most = max(most, len(blenders.running))
    assert (most, batch.result().overview()["counts"]) == (1, {"changed": 2})


def test_a_file_keeps_its_mode_and_its_link_to_a_missing_library(folder, tmp_path):
    with bpy.data.libraries.load(str(library := save(tmp_path / "gone.blend")), link=True) as (_, wanted):
        wanted.objects = ["Light"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    bpy.ops.object.mode_set(mode="EDIT")
    save(folder / "a.blend")
    library.rename(away := tmp_path / "away")
    assert statuses(run_plan(folder / "a.blend")) == {"a.blend": "changed"}
    away.rename(library)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "Axiom copies/a.blend"))
    assert (names(), bpy.context.mode, bpy.data.objects["Light"].type) == (["Light", *RENAMED], "EDIT_MESH", "LIGHT")


def test_a_file_that_a_batch_has_only_read_is_never_taken_for_its_copy(folder, tmp_path):
    theirs = save(tmp_path / "other/a.blend")
    before = theirs.read_bytes()
    assert statuses(run_plan(theirs, "result = 1")) == {"a.blend": "unchanged"}
    assert statuses(run_plan(folder / "a.blend", output=theirs.parent)) == {"a.blend": "failed"}
    assert theirs.read_bytes() == before


@pytest.mark.full
def test_going_on_in_chat_shows_a_file_that_is_still_to_do(folder):
    run_plan(folder / "a.blend", in_place=True)
    report, asked = agreeing("run_on_files", paths=[str(folder)], code=RENAME, in_place=True)
    assert asked[-1].startswith("Tried on b.blend: modified SM_Camera,")
    assert (report["result"]["from_earlier_run"], objects_in(folder / "a.blend")) == (1, RENAMED)
