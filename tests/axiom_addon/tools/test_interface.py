"""find_in_interface, with no window. tests/axiom_addon/ui/test_show_me.py checks its paths against the real layouts."""

import json
import os
from pathlib import Path

import addon_utils
import bpy
import pytest
import support
from axiom.axiom_addon.worker_link.connection import worker
from axiom.rst_search.places import is_answer
from support.commands import axiom
from support.fingerprint import fingerprint
from support.search_quality import gold
from support.steps import run, succeed, undo, user_adds


def places(query, limit=3):
    return succeed("find_in_interface", query=query, limit=limit)["places"]


def place_of(query, python):
    return next(place for place in places(query, 5) if is_answer(place["python"], python))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("apply scale", {"editor": "3D Viewport", "mode": "Object Mode", "path": "Object > Apply > Scale"}),
        ("transparent background", {"editor": "Properties", "path": "Render > Film > Transparent", "needs": None}),
        ("render on the graphics card", {"path": "Render > Device", "needs": ["the render engine Cycles"]}),
        ("camera clip start", {"path": "Data > Lens > Clip Start", "needs": ["an active object of type Camera"]}),
        ("separate by loose parts", {"mode": "Edit Mode", "kind": "menu", "path": "Mesh > Separate > By Loose Parts"}),
        ("add a bevel modifier", {"path": "Modifiers > Add Modifier > Generate > Bevel"}),
        ("bevel modifier segments", {"path": "Modifiers > Bevel", "setting": "Segments"}),
        ("noise texture node", {"editor": "Shader Editor", "path": "Add > Texture > Noise Texture"}),
        ("face orientation", {"kind": "popover", "mode": None}),
        ("poly build tool", {"kind": "toolbar", "mode": "Edit Mode", "python": "builtin.poly_build"}),
        ("camera to view lock", {"kind": "sidebar", "path": "View > View > View Lock > Lock > Camera to View"}),
        ("emulate numpad", {"editor": "Preferences", "path": "Input > Keyboard > Emulate Numpad"}),
    ],
)
def test_the_first_place_is_the_right_one(query, expected):
    first = places(query)[0]
    assert {name: first.get(name) for name in expected} == expected


def test_the_manuals_page_is_for_this_version():
    page = places("join objects")[0]["manual"]
    assert page.startswith("https://docs.blender.org/manual/")
    assert "/{}.{}/".format(*bpy.app.version) in page
    assert "/join.html" in page
    assert "/bevel.html" in places("add a bevel modifier")[0]["manual"]


def test_most_questions_are_answered_in_the_first_three():
    cases = gold("places_tuning")
    missed = [
        case
        for case in cases
        if not any(is_answer(place["python"], right) for place in places(case["question"]) for right in case["answers"])
    ]
    assert len(missed) <= len(cases) * 0.06, missed


@pytest.mark.parametrize("query", ["xyzzy plugh", "recipe for banana bread", "what is the capital of France", "?", ""])
def test_nonsense_has_no_place(query):
    assert places(query) == []


def test_a_new_worker_gets_the_index_again():
    before = places("join objects")
    worker.close()
    assert places("join objects") == before


@pytest.mark.full
def test_a_script_can_ask(scene):
    assert run("result = tools.find_in_interface('join objects')")["result"]["places"][0]["path"] == "Object > Join"


@pytest.fixture
def keymaps():
    configurations = bpy.context.window_manager.keyconfigs
    bpy.utils.keyconfig_set(bpy.utils.preset_find("Blender", "keyconfig"))
    configurations.update()
    yield configurations.user.keymaps
    configurations.user.keymaps["Object Mode"].restore_to_default()
    configurations.update()


def test_a_shortcut_is_the_users_own(keymaps):
    join = next(item for item in keymaps["Object Mode"].keymap_items if item.idname == "object.join")
    assert place_of("join objects", "object.join")["shortcut"] == "Ctrl J"
    join.type, join.ctrl, join.alt = "F7", False, True
    assert place_of("join objects", "object.join")["shortcut"] == "Alt F7"
    join.active = False
    assert "shortcut" not in place_of("join objects", "object.join")


def test_a_shortcut_has_the_items_properties(keymaps):
    def keys(query, python):
        return [place_of(query, python).get(name) for name in ("shortcut", "menu_shortcut")]

    assert keys("recalculate outside", "mesh.normals_make_consistent(inside=False)") == ["Shift N", None]
    assert keys("recalculate inside", "mesh.normals_make_consistent(inside=True)") == ["Shift Ctrl N", None]
    assert keys("separate selection", "mesh.separate(type=SELECTED)") == [None, "P > Selection"]
    assert keys("apply scale", "object.transform_apply(rotation=False,scale=True)") == [None, "Ctrl A > Scale"]
    assert keys("loop cut and slide", "mesh.loopcut_slide") == ["Ctrl R", None]
    assert keys("show overlays", "View3DOverlay.show_overlays") == ["Shift Alt Z", None]


@pytest.mark.full
def test_an_addon_is_followed_and_cannot_change_the_file(scene, monkeypatch):
    monkeypatch.syspath_prepend(Path(support.__file__).parent)
    import interface_addon  # While an add-on is being enabled, it cannot get the real context.

    interface_addon.__time__ = os.path.getmtime(interface_addon.__file__)
    bpy.ops.ed.undo_push(message="Original")
    user_adds("Mine")
    addon_utils.enable("interface_addon", default_set=True)
    try:
        before = fingerprint()
        assert places("plant rhubarb")[0]["path"] == "Add > Garden > Plant Rhubarb"
        compost = places("compost depth")[0]
        assert (compost["path"], compost["mode"]) == ("Allotment > Care > Compost Depth", "Sculpt Mode")
        assert places("sow parsnips")[0]["path"] == "Allotment > Unruly > Sow Parsnips"
        assert (fingerprint(), bpy.data.objects["Cube"].hide_render, bpy.context.scene.frame_end) == (
            before,
            False,
            250,
        )
        assert undo()
        assert "Mine" not in bpy.data.objects
    finally:
        addon_utils.disable("interface_addon", default_set=True)
    assert places("plant rhubarb") == []


@pytest.mark.full
def test_the_command_line_answers_without_shortcuts():
    done = axiom("call", "find_in_interface", '{"query": "join objects"}')
    first = json.loads(done.stdout.splitlines()[-1])["places"][0]
    assert (first["path"], first.get("shortcut")) == ("Object > Join", None)
