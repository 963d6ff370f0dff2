"""What a build stores in the file, and whose code may run."""

import json
import shutil

import bpy
import pytest
from axiom.core.errors import AxiomError
from axiom.core.home import home
from axiom.storage.builds import Build
from hypothesis import given
from hypothesis import strategies as st
from support.furniture import CHAIR, CHAIR_PARTS, TABLE, TABLE_PARTS, named, top_of
from support.steps import agreeing, call, refused, run, succeed

TALLER = {"object_name": "Seat", "values": {"SEAT_HEIGHT": 0.8}}


@pytest.fixture(autouse=True)
def chair(scene):
    succeed("execute_code", code=CHAIR)


def record():
    return named("Seat")["axiom_build"]["record"]


def rewrite(change):
    change(content := json.loads(record()["axiom_build"]))
    record()["axiom_build"] = json.dumps(content)


def brought_from(path, *, link):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=link) as (_, wanted):
        wanted.objects = list(CHAIR_PARTS)
    for item in wanted.objects:
        bpy.context.scene.collection.objects.link(item)


def test_the_model_sees_which_objects_are_builds():
    scene = succeed("get_scene")
    assert sorted(entry["name"] for entry in scene["objects"] if entry.get("is_build")) == CHAIR_PARTS
    assert list(scene["build_values"].values()) == [{"SEAT_HEIGHT": 0.45, "SIDES": 8, "BEVEL": 0.005}]
    assert "SEAT_HEIGHT = 0.45" in succeed("get_object", object_name="Post")["build"]["code"]
    assert ("texts" in scene["details"], "build" in succeed("get_object", object_name="Cube")) == (False, False)


def test_an_appended_build_brings_its_fields(tmp_path):
    brought_from(tmp_path / "chair.blend", link=False)
    succeed("edit_build", **TALLER)
    assert (top_of("Seat"), len(bpy.data.texts)) == (0.84, 1)


def test_a_linked_build_is_refused(tmp_path):
    brought_from(tmp_path / "chair.blend", link=True)
    assert "linked from chair.blend" in refused("edit_build", **TALLER)


def test_a_strangers_code_waits_for_the_user_who_sees_it_once():
    shutil.rmtree(home() / "builds")
    assert "SEAT_HEIGHT" not in succeed("get_object", object_name="Post")["build"]["code"]
    assert (call("edit_build", **TALLER)["status"], top_of("Seat")) == ("blocked", 0.49)
    report, asked = agreeing("edit_build", **TALLER)
    assert (report["status"], ["tools.create_object('CYLINDER'" in code for code in asked]) == ("ok", [True])
    succeed("edit_build", object_name="Seat", values={"SEAT_HEIGHT": 0.6})


@pytest.mark.parametrize("line", ["import socket", "open('x', 'w')", "tools.save_file()", "bpy.ops.wm.quit_blender()"])
def test_approved_code_still_goes_through_the_guard(line):
    rewrite(
        lambda content: content["arguments"].update(code=f"{content['arguments']['code']}\n{line}", needs_files=True)
    )
    assert call("edit_build", **TALLER)["status"] == "blocked"
    report, asked = agreeing("edit_build", **TALLER)
    assert (report["status"] != "ok", len(asked), top_of("Seat")) == (True, 1, 0.49)


def test_a_stored_value_stays_a_number():
    rewrite(lambda content: content["values"].update(SIDES="8\nbpy.data.objects.remove(bpy.data.objects['Cube'])"))
    assert "damaged" in refused("edit_build", **TALLER)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda content: content.update(version=2), "newer Axiom"),
        (lambda content: content.pop("parts"), "damaged"),
        (lambda content: content["parts"].popitem() and content["parts"].clear(), "does not know it"),
        (lambda content: content.update(tool="no_such_tool"), "damaged"),
    ],
)
def test_a_bad_record_is_named(change, expected):
    rewrite(change)
    report, _ = agreeing("edit_build", **TALLER)
    assert (expected in report["hints"][0], report["traceback"], top_of("Seat")) == (True, None, 0.49)


def test_a_deleted_record_is_named():
    bpy.data.texts.remove(record())
    assert "damaged" in call("edit_build", **TALLER)["hints"][0]


def test_any_damage_to_a_record_is_an_error_with_a_message():
    whole = record()["axiom_build"]
    values = st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=5), st.lists, max_leaves=3)

    @given(st.data())
    def check(data):
        holder = content = json.loads(whole)
        while True:
            key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
            if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.booleans())):
                break
            holder = holder[key]
        holder[key] = data.draw(values)
        try:
            assert len(Build.from_text(json.dumps(content)).shown_fields()) <= 3
        except AxiomError as error:
            assert "damaged" in str(error) or "newer" in str(error)

    check()


def test_the_file_holds_no_comment_prompt_path_or_key(tmp_path):
    succeed("execute_code", code=TABLE)
    succeed("edit_build", object_name="Top", values={"LEG_COUNT": 6})
    prompt = "make a cone for the secret project"
    for text in (prompt, "/home/anna/secret/notes.txt", "C:\\Users\\secret", "sk-secret0123456789abcdefghijkl"):
        report = run(f"SIZE = 1.0\nnote = {text!r}\ntools.create_object('CONE', size=SIZE)", user_words=(prompt,))
        assert "not_a_build" in [finding["code"] for finding in report["findings"]]
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "all.blend"), compress=False)
    content = path.read_bytes()
    assert (b"LEG_HEIGHT" in content, b"secret" in content, b"made-" in content) == (True, False, False)
    assert all("axiom_build" in named(name) for name in TABLE_PARTS)


@pytest.mark.parametrize("suffix", ["gltf", "fbx", "usda"])
@pytest.mark.full(keep_one_in=3)
def test_exports_leave_it_out(tmp_path, suffix):
    succeed("export_file", path=str(tmp_path / f"chair.{suffix}"), named_paths=[tmp_path])
    content = (tmp_path / f"chair.{suffix}").read_bytes()
    assert (b"Seat" in content, b"axiom_build" in content, b"SEAT_HEIGHT" in content) == (True, False, False)


def test_blenders_own_exporter_cannot_reach_the_code(tmp_path):
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "chair.glb"), export_extras=True)
    content = (tmp_path / "chair.glb").read_bytes()
    assert (b"Seat" in content, b"SEAT_HEIGHT" in content) == (True, False)


def test_deleting_its_parts_leaves_no_record():
    succeed("execute_code", code=f"for name in {CHAIR_PARTS}:\n    bpy.data.objects.remove(bpy.data.objects[name])")
    assert not bpy.data.texts
