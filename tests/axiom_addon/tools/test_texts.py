"""The artist's scripts in the Text Editor."""

import bpy
import pytest
from axiom.core.errors import AxiomError
from axiom.core.replacing import apply_edits, page_of
from hypothesis import given
from hypothesis import strategies as st
from support.addons import PREFIXER
from support.fingerprint import fingerprint
from support.steps import agreeing, call, names, refused, run, succeed, undo

OLD = "import bpy\n\ndef lift(obj):\n\tobj.select = True  # 選択\n\tobj.location.z += 1\n\n"
OLD += "lift(bpy.data.objects['Light'])\n"
MEND = {"old": "obj.select = True", "new": "obj.select_set(True)"}


@pytest.fixture
def text(scene):
    bpy.data.texts.new("Text").from_string(OLD)
    bpy.ops.ed.undo_push(message="Typed")


def content(name="Text"):
    return bpy.data.texts[name].as_string()


def test_the_scene_says_that_there_is_a_script_and_not_that_there_are_notes(text):
    bpy.data.texts.new("Notes").from_string("Remember the lamp.")
    assert succeed("get_scene")["scripts"] == [{"name": "Text", "lines": 8}]
    assert succeed("read_text", name="Text")["content"] == OLD
    assert "The nearest names: 'Text'" in refused("read_text", name="text.py")


def test_a_script_is_checked_tried_mended_and_run_and_each_edit_can_be_undone(text):
    (found,) = succeed("check_text", name="Text")["to_change"]
    assert found.startswith("Line 4: Object has no attribute select")
    failed = call("try_text", name="Text")
    assert (failed["result"]["passes"], failed["findings"][0]["code"]) == (False, "test_failed")
    assert 'File "Text", line 4, in lift' in failed["result"]["problems"][0]["traceback"]

    bpy.data.texts["Text"].cursor_set(4)
    edited = call("edit_text", name="Text", edits=[MEND], rehearses=True)
    assert edited["result"]["difference"].split("\n")[2:4] == [
        "-\tobj.select = True  # 選択",
        "+\tobj.select_set(True)  # 選択",
    ]
    assert (edited["result"]["to_change"], edited["changes"]["modified"]) == ([], ["Text: Text"])
    assert (content(), bpy.data.texts["Text"].current_line_index) == (OLD.replace(MEND["old"], MEND["new"]), 4)

    before, height = fingerprint(), bpy.data.objects["Light"].location.z
    tried = succeed("try_text", name="Text")
    assert (tried["passes"], tried["changes"]["details"], fingerprint() == before) == (
        True,
        {"Light": ["location"]},
        True,
    )
    succeed("run_text", name="Text", rehearses=True)
    assert bpy.data.objects["Light"].location.z == pytest.approx(height + 1)
    undo()
    undo()
    assert (content(), bpy.data.objects["Light"].location.z) == (OLD, height)


def test_a_batch_tries_and_runs_the_text_as_it_has_just_been_edited(text):
    steps = [{"tool": "edit_text", "args": {"name": "Text", "edits": [MEND]}}]
    steps += [{"tool": tool, "args": {"name": "Text"}} for tool in ("try_text", "run_text")]
    assert succeed("run_batch", steps=steps, rehearses=True)["steps"][1]["passes"]
    assert bpy.data.objects["Light"].select_get()


def test_a_script_that_registers_things_can_be_tried_but_not_run_here(scene):
    succeed("edit_text", name="panel.py", content=PREFIXER + '\n\nif __name__ == "__main__":\n    register()\n')
    tried = succeed("try_text", name="panel.py")
    assert (tried["passes"], tried["runs"][0]["changes"]["modified"]) == (True, ["SM_Cube"])
    assert "test_addon" in refused("run_text", name="panel.py")
    assert (names(), hasattr(bpy.types, "VIEW3D_PT_prefixer")) == (["Camera", "Cube", "Light"], False)


def test_a_script_that_uses_files_is_not_called_a_success_or_a_failure(scene, tmp_path):
    succeed("edit_text", name="a.py", content=f"\nopen({str(tmp_path / 'a')!r}, 'w')")
    report = call("try_text", name="a.py")
    assert (report["result"]["passes"], report["findings"][0]["code"]) == (False, "not_tested")
    assert ("a.py, line 2" in report["result"]["not_tested"][0], list(tmp_path.iterdir())) == (True, [])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"edits": [MEND, {"old": "    obj.location.z += 1", "new": ""}]}, r"The nearest is line 5: '\tobj.location.z"),
        ({"edits": [{"old": "obj.", "new": "item."}]}, "more than once (lines 4, 5)"),
        ({"edits": [{"old": "", "new": "x"}]}, "no old text"),
        ({"content": "x"}, "already a text"),
        ({}, "either edits"),
    ],
)
def test_an_edit_that_does_not_fit_changes_nothing(text, arguments, words):
    assert words in refused("edit_text", name="Text", **arguments)
    assert content() == OLD


def test_a_script_that_runs_when_the_file_opens_is_changed_only_with_a_yes(text):
    bpy.data.texts["Text"].use_module = True
    assert "runs whenever the file is opened" in refused("edit_text", name="Text", edits=[MEND])
    assert "runs whenever" in refused("execute_code", code="bpy.data.texts['Text'].write('print(1)')")
    assert content() == OLD
    report, asked = agreeing("edit_text", name="Text", edits=[MEND])
    assert (report["status"], "+\tobj.select_set(True)" in asked[0], "select_set" in content()) == ("ok", True, True)
    report, asked = agreeing("execute_code", code="bpy.data.texts['Text'].from_string('print(1)')")
    assert (report["status"], len(asked), content()) == ("ok", 1, "print(1)")


@given(st.text("ab\n", max_size=12), st.text("ab\n", min_size=1, max_size=3), st.text("c\n", max_size=2))
def test_an_edit_applies_only_where_it_has_one_meaning(whole, old, new):
    places = [start for start in range(len(whole)) if whole.startswith(old, start)]
    if len(places) == 1:
        assert (
            apply_edits(whole, [{"old": old, "new": new}], "t")
            == whole[: places[0]] + new + whole[places[0] + len(old) :]
        )
    else:
        with pytest.raises(AxiomError):
            apply_edits(whole, [{"old": old, "new": new}], "t")


def test_the_pages_of_a_long_text_join_up():
    whole, pages, first = "\n".join(f"行 {number}" * (number % 40) for number in range(2_000)), [], 1
    while "more" in (page := page_of(whole, first)):
        pages.append(page["content"])
        first += page["content"].count("\n") + 1
    assert (len(pages) > 5, "\n".join([*pages, page["content"]])) == (True, whole)


@pytest.mark.parametrize(
    "code",
    [
        "for item in bpy.data.objects:\n    item.name = 'X' + item.name",
        "items = bpy.data.objects\nfor n, item in enumerate(items):\n    item.name = f'X{item.name}'",
        "def mark(o):\n    o.name = 'X' + o.name\nfor item in bpy.data.objects: mark(item)",
    ],
)
def test_a_loop_that_renames_meets_each_object_once(scene, code):
    assert run(code)["status"] == "ok"
    assert names() == ["XCamera", "XCube", "XLight"]


@pytest.mark.parametrize("code", ["getattr(bpy.app, 'han' + 'dlers')", "(lambda app: app.driver_namespace)(bpy.app)"])
def test_no_roundabout_name_reaches_the_handlers(scene, code):
    assert run(code)["audit"]["rules_hit"] == ["persistence"]
    assert run("result = (lambda app: app.version[0])(bpy.app)")["result"] == bpy.app.version[0]


@pytest.mark.parametrize("later", ["# Mine.\n{}", "{}# Mine.\n"])
def test_taking_an_edit_back_never_drops_later_typing_unasked(text, later):
    succeed("edit_text", name="Text", edits=[MEND])
    bpy.data.texts["Text"].from_string(typed := later.format(content()))
    bpy.ops.ed.undo_push(message="Typed")
    assert "Text: Text" in refused("undo_step")
    assert content() == typed
