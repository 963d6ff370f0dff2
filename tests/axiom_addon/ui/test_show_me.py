"""Show Me in a real window, and the paths of find_in_interface against Blender's real layouts."""

import pytest
from axiom.axiom_addon.ui.show_me import show
from axiom.core.errors import AxiomError
from PIL import ImageChops, ImageGrab
from support.window import PACKAGE, Window

SET_UP = f"""
import random
import {PACKAGE}.axiom_addon.tools
from {PACKAGE}.axiom_addon.execution.pipeline import call_tool
from {PACKAGE}.axiom_addon.execution.request import CallerOptions, Permissions, Request
from {PACKAGE}.axiom_addon.interface.target import Target
from {PACKAGE}.axiom_addon.ui import show_me
from {PACKAGE}.axiom_addon.worker_link import places
from {PACKAGE}.core.errors import AxiomError
from support.fingerprint import fingerprint

def find(query):
    request = Request("test", Permissions(), CallerOptions())
    report = call_tool("find_in_interface", dict(query=query), request)
    assert report.status == "ok", report
    return report.result["places"][0]

def area(kind):
    return next(a for w in bpy.context.window_manager.windows for a in w.screen.areas if a.ui_type == kind)

def refusal(place):
    try:
        show_me.show(place)
    except AxiomError as error:
        return str(error)

def here():
    "All places that suit the open scene."
    find("cube")
    for place in map(places._index.described, range(len(places._index.places))):
        try:
            Target.of(place).check_scene()
        except AxiomError:
            continue
        yield place

said = []
show_me._say, say = lambda window, sentence: (said.append(sentence), say(window, sentence)), show_me._say
"""
STATES = {
    "mesh": "",
    "editing": "bpy.ops.object.mode_set(mode='EDIT')",
    "sculpting": "bpy.ops.object.mode_set(mode='SCULPT')",
    "posing": "bpy.ops.object.armature_add(); bpy.ops.object.mode_set(mode='POSE')",
    "light": "bpy.context.scene.render.engine = 'CYCLES'; bpy.ops.object.light_add()",
}


def in_window(test):
    return pytest.mark.window(pytest.mark.downloads(pytest.mark.full(test)))


@pytest.fixture(scope="module")
def opened(tmp_path_factory, first_window):
    with Window(tmp_path_factory.mktemp("window"), like=first_window) as running:
        running.do(SET_UP)
        # The search of the Properties editor renders materials' icons. With no GPU, the first takes a minute.
        running.do("bpy.ops.wm.previews_ensure()", 600)
        yield running


@pytest.fixture
def window(opened):
    opened.do("bpy.ops.wm.read_homefile(); said.clear()")
    opened.point_at(400, 300)
    yield opened
    opened.xdotool("key", "Escape")


def shown(window, place):
    """Shows a place, given as an expression. Returns the refusal, if there is one."""
    refusal = window.get(f"refusal({place})")
    window.wait_for("not show_me._timer or not bpy.app.timers.is_registered(show_me._timer)")
    window.do("")
    return refusal


def screen(window):
    return ImageGrab.grab(xdisplay=window.environment["DISPLAY"])


@pytest.mark.parametrize(
    ("place", "sentence"),
    [
        ({}, "cannot be shown"),
        ({"kind": "menu", "path": "A", "show": {"editor": "VIEW_3D", "menu": 3}}, "cannot be shown"),
        ({"kind": "menu", "path": "A", "show": {"editor": "LOGIC_EDITOR"}}, "does not have the editor"),
        ({"kind": "menu", "path": "A", "show": {"editor": "VIEW_3D", "menu": "Object"}}, "no longer has A"),
        ({"kind": "menu", "path": "A", "show": {"editor": "VIEW_3D", "choices": ["gone.op", "x"]}}, "no longer has A"),
        ({"kind": "menu", "path": "A", "show": {"editor": "VIEW_3D", "modes": ["EDIT"]}}, "A needs Edit Mode"),
        ({"kind": "menu", "path": "A", "show": {"editor": "VIEW_3D", "types": ["CAMERA"]}}, "of type Camera"),
        ({"kind": "panel", "path": "A", "show": {"editor": "PROPERTIES", "engines": ["CYCLES"]}}, "engine Cycles"),
        ({"kind": "menu", "path": "A", "show": {"editor": "VIEW_3D"}}, "no window"),
    ],
)
def test_a_place_that_cannot_be_shown_is_explained(scene, place, sentence):
    with pytest.raises(AxiomError, match=sentence):
        show(place)


@in_window
def test_a_menu_opens_and_works_but_not_for_a_double_click(window, tmp_path):
    window.do("bpy.data.objects['Cube'].scale.x = 2; place = find('apply scale')")
    window.do("show_me.show(place)")
    window.send_input("key", "s")  # As early as a second click: it must not reach the menu, where it means Scale.
    window.xdotool("key", "Escape")
    assert window.get("bpy.data.objects['Cube'].scale.x") == 2
    shown(window, "place")
    window.screenshot(tmp_path / "menu.png")
    window.xdotool("key", "s")
    window.wait_for("bpy.data.objects['Cube'].scale.x == 1")


@in_window
def test_tabs_and_popovers_open(window, tmp_path):
    assert shown(window, "find('transparent background')") is None
    assert window.get("[(s.context, s.search_filter) for s in [area('PROPERTIES').spaces[0]]]") == [
        ["RENDER", "Transparent"]
    ]
    assert shown(window, "find('lock camera to view')") is None
    assert window.get("[r.active_panel_category for r in area('VIEW_3D').regions if r.type == 'UI']") == ["View"]
    before = screen(window)
    assert shown(window, "find('face orientation')") is None
    window.screenshot(tmp_path / "popover.png")
    left, top, right, bottom = ImageChops.difference(before, screen(window)).getbbox()
    assert min(right - left, bottom - top) > 200
    assert window.get("said") == []


@in_window
def test_a_menu_with_assets_opens_after_another_file_was_loaded(window, tmp_path):
    for _ in range(3):
        for _ in range(2):  # The second time, Blender has read the assets.
            assert shown(window, "find('add a geometry nodes modifier')") is None
            window.xdotool("key", "Escape")
        window.do("bpy.ops.wm.read_homefile()")
        assert shown(window, "find('add a bevel modifier')") is None
        window.screenshot(tmp_path / "modifiers.png")
        window.xdotool("key", "Escape")
    assert window.get("said") == []


@in_window
def test_an_editor_that_is_not_on_screen_gets_its_own_window(window, tmp_path):
    layout = "[[a.ui_type for a in w.screen.areas] for w in bpy.context.window_manager.windows]"
    before = window.get(layout)
    shown(window, "find('noise texture node')")
    window.screenshot(tmp_path / "nodes.png")
    assert window.get(layout) == [*before, ["ShaderNodeTree"]]
    window.xdotool("key", "Escape")
    shown(window, "find('emulate numpad')")
    window.screenshot(tmp_path / "preferences.png")
    assert window.get(f"[{layout}[-1], bpy.context.preferences.active_section, said]") == [["PREFERENCES"], "INPUT", []]


@in_window
def test_indexing_keeps_the_last_operation_and_does_not_hold_the_window(window):
    window.press_in_viewport("shift+d", "Return")
    window.wait_for("bpy.context.window_manager.operators")
    window.do("places._index = None; indexing = next(places.current_index())")
    assert window.get("[indexing.is_done(), find('join objects')['shortcut']]") == [False, "Ctrl J"]
    assert window.get("len(bpy.context.window_manager.operators)") == 1


@in_window
def test_labels_are_in_the_artists_language(window, tmp_path):
    if not window.get("bpy.app.build_options.international"):
        pytest.skip("This Blender has no translations.")
    window.do("view = bpy.context.preferences.view; view.language = 'ja_JP'; view.use_translate_interface = True")
    try:
        place = window.get("find('apply scale')")
        assert (place["path"], place["english"]) == ("オブジェクト > 適用 > スケール", "Object > Apply > Scale")
        assert shown(window, "find('transparent background')") is None
        window.screenshot(tmp_path / "japanese.png")
        assert window.get("[area('PROPERTIES').spaces[0].search_filter, said]") == ["透過", []]
        window.do(CHECK_MENUS)
        assert window.get("missing_from_menus()")[0] == []
    finally:
        window.do("view.language = 'en_US'")


# Draws each menu with Blender's own layout and context, and lists the places whose labels are not in it.
CHECK_MENUS = """
# `introspect` frees its namespace once too often, unless something else holds on to that.
import ctypes
hold = lambda: ctypes.pythonapi.Py_IncRef(ctypes.py_object(vars(sys.modules["__main__"])))
sys.addaudithook(lambda event, _: event == "exec" and hold())

def labels(items):
    for item in items:
        yield item.get("draw_string", "").partition("|")[0].strip().rstrip(":")
        yield from labels(item.get("items", ()))

def missing_from_menus():
    missing, checked = [], []
    def draw(menu, _):
        drawn = {}
        for place in here():
            target = Target.of(place)
            found = show_me._editor_on_screen(target)
            is_item = "(" in place["python"] if target.choices else target.menu
            needs_more = any("active object" not in need for need in target.needs)
            # The Properties editor gives its menus a context only while it draws.
            if not is_item or not found or needs_more or target.icons or target.editor.ui_type == "PROPERTIES":
                continue
            if (key := (target.editor.ui_type, target.menu, *target.choices)) not in drawn:
                with show_me.in_area(*found):
                    column = menu.layout.column()
                    show_me._draw_items(target, column)
                    drawn[key] = set(labels(column.introspect()))
            checked.append(place)
            if target.path[-1] not in drawn[key]:
                missing.append(place["path"])
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
        bpy.context.window_manager.popup_menu(draw)
    return missing, len(checked)
"""


@in_window
@pytest.mark.parametrize("state", STATES)
def test_menus_have_the_items_that_are_reported(window, state):
    window.do(
        f"with show_me.in_area(bpy.context.window_manager.windows[0], area('VIEW_3D')): {STATES[state] or 'pass'}"
    )
    window.do(CHECK_MENUS)
    missing, checked = window.get("missing_from_menus()")
    print(checked, "checked")
    assert checked > 250
    assert len(missing) <= 2, missing  # Such as Merge > At First, which needs vertices to have been clicked in order.


@in_window
@pytest.mark.parametrize("state", STATES)
def test_no_place_of_a_sample_errs_or_changes_data(window, state):
    window.do(
        f"with show_me.in_area(bpy.context.window_manager.windows[0], area('VIEW_3D')): {STATES[state] or 'pass'}"
    )
    window.do(f"""
        bpy.context.preferences.inputs.mouse_double_click_time = 1
        sample, before = random.Random({state!r}).sample(list(here()), 40), fingerprint()
        sample.sort(key=lambda place: place["show"]["editor"] not in ("VIEW_3D", "PROPERTIES", "TOPBAR"))
    """)
    logged = len(window.log.read_text())
    for number in range(40):
        print(window.get(f"sample[{number}]['path']"), shown(window, f"sample[{number}]"), window.get("said[-1:]"))
        window.do("said.clear()")
        window.xdotool("key", "Escape")
        assert window.get("fingerprint() == before"), window.get(f"sample[{number}]")
    assert "Traceback" not in window.log.read_text()[logged:]
