"""Axiom in the other editors, explaining Blender, and steering: in a real window, with real clicks and keys."""

import json
import threading

import pytest
from support.commands import wait_until
from support.editors import SET_UPS
from support.model_server import Reply, calling

pytestmark = [pytest.mark.window, pytest.mark.downloads]

FACTORY, DONE = ["Camera", "Cube", "Light"], Reply("Done.")


@pytest.fixture(autouse=True)
def _in_the_3d_view(window):
    window.do("from support import editors; editors.main_area().ui_type = 'VIEW_3D'; bpy.ops.axiom.show_sidebar()")
    window.wait_for("ui.sidebars()[0].active_panel_category == 'Axiom'")


def finish(window):
    window.wait_for("not ui.chat.is_busy and not ui.chat.queue.prompts")
    return window.entries()


def context_of(seen, start):
    """The JSON on the line of the latest prompt's context that starts so."""
    (line,) = (line for line in seen["messages"][-1]["content"].splitlines() if line.startswith(start))
    return json.loads(line[line.index(": ") + 2 :])


def ask_by_shortcut(window, text):
    sent = window.get("len(ui.chat.exchanges)")
    window.press_in_viewport("ctrl+shift+a")
    window.xdotool("type", "--delay", 15, text)
    window.xdotool("key", "Return")
    window.wait_for(f"len(ui.chat.exchanges) > {sent}", 20)


def click_node(window, name):
    x, y = window.do(f"""
        region = next(region for region in editors.main_area().regions if region.type == 'WINDOW')
        place = bpy.data.node_groups['Scatter'].nodes[{name!r}].location * bpy.context.preferences.system.ui_scale
        x, y = region.view2d.view_to_region(place.x + 80, place.y - 10)
        result = [region.x + x, region.y + y]
    """)
    window.click_at(x, window.size[1] - y)


def test_the_selected_nodes_are_edited_from_the_geometry_nodes_editor(window, server):
    def insert_after_the_selected(_):
        subject = context_of(server.requests[-1], '"This"')
        (name,) = subject["selected_nodes"]
        code = f"""
tree = {subject["python"]}
node = tree.nodes[{name!r}]
node.inputs['Level'].default_value = 3
after, added = node.outputs[0].links[0].to_socket, tree.nodes.new('GeometryNodeTriangulate')
tree.links.new(node.outputs[0], added.inputs[0])
tree.links.new(added.outputs[0], after)"""
        return calling("execute_code", code=code)

    window.do("editors.open_editor('GeometryNodeTree')")
    window.wait_for("editors.main_area().spaces.active.edit_tree")
    click_node(window, "First")
    window.wait_for("bpy.data.node_groups['Scatter'].nodes['First'].select")
    nodes = "{n.name: [*n.location, *n.dimensions] for n in bpy.data.node_groups['Scatter'].nodes}"
    before = window.get(nodes)
    server.script = [insert_after_the_selected, DONE]
    ask_by_shortcut(window, "make this finer, then triangulate")
    assert [kind for kind, _ in finish(window)] == ["step", "reply"]
    levels = "[bpy.data.node_groups['Scatter'].nodes[n].inputs['Level'].default_value for n in ('First', 'Second')]"
    assert window.get(levels) == [3, 1]
    assert "The node First" in window.shown()
    after = window.get(nodes)
    x, y, width, height = after.pop("Triangulate")
    assert {name: box[:2] for name, box in after.items()} == {name: box[:2] for name, box in before.items()}
    assert width
    assert not [
        b for b in after.values() if b[0] < x + width and x < b[0] + b[2] and b[1] - b[3] < y and y - height < b[1]
    ]

    window.click("axiom.leave_out")
    assert "Left out" in window.shown()
    server.script = [DONE]
    window.send("what is a field?")
    finish(window)
    assert "selected_nodes" not in server.requests[-1]["messages"][-1]["content"]


@pytest.mark.full(keep_one_in=9)
@pytest.mark.parametrize("editor", sorted(SET_UPS, key=lambda name: name != "TEXT_EDITOR"))
def test_the_shortcut_and_the_conversation_are_in_each_editor(window, server, editor):
    server.script = [Reply("Said in the 3D view."), Reply("Said in the editor.")]
    window.send("hello")
    finish(window)
    window.do(f"editors.open_editor({editor!r})")
    ask_by_shortcut(window, "what is this?")
    finish(window)
    assert context_of(server.requests[-1], '"This"')["editor"] == editor
    window.wait_for("any(r.active_panel_category == 'Axiom' and r.width > 1 for r in editors.main_area().regions)")
    assert all(words in window.shown() for words in ("Said in the editor.", "hello"))


def test_a_sidebar_with_no_other_tab_works(window, server):
    window.do("""
        bpy.context.view_layer.objects.active = None
        editors.main_area().ui_type = 'DOPESHEET'
        editors.main_area().spaces.active.show_region_ui = True
    """)
    window.do("bpy.context.window_manager.windows[0].workspace.status_text_set_internal(None)")
    window.press_in_viewport("ctrl+j")
    server.script = [DONE]
    ask_by_shortcut(window, "hello")
    assert finish(window) == [["reply", "Done."]]
    assert "Done." in window.shown()


@pytest.mark.full
def test_a_reply_to_a_prompt_from_the_timeline_is_seen(window, server):
    window.do("""
        other = next(area for area in bpy.data.screens['Layout'].areas if area.type == 'PROPERTIES')
        editors.main_area().ui_type, other.ui_type = 'TIMELINE', 'TEXT_EDITOR'
    """)
    try:
        server.script = [DONE]
        ask_by_shortcut(window, "hello")
        finish(window)
        assert "Done." in window.shown()
    finally:
        window.do("other.ui_type = 'PROPERTIES'")


def test_a_failed_join_is_explained_and_nothing_is_changed(window, server):
    server.script = [calling("execute_code", code="bpy.ops.mesh.primitive_cone_add(); bpy.ops.object.delete()"), DONE]
    window.send("try something")
    finish(window)
    window.do("cube = bpy.context.view_layer.objects.active = bpy.data.objects['Cube']; cube.select_set(True)")
    window.press_in_viewport("g", "z", "1", "Return")
    assert "Explain" not in window.shown()
    window.press_in_viewport("ctrl+j")
    window.wait_for("any('axiom.explain_problem' in found for found in finder.widgets())")  # With no forced redraw.
    server.script = [
        calling("create_object", type="CONE"),
        calling("get_scene", detail="reports"),
        Reply("Select two."),
    ]
    window.click("axiom.explain_problem")
    window.wait_for("len(ui.chat.exchanges) == 2")
    finish(window)
    *_, moved, warned = context_of(server.requests[2], "Blender's log")
    assert moved["operator"].startswith("bpy.ops.transform.translate(value=(0, 0, 1)")
    assert "join" in warned["warning"]
    log = server.last_report()["result"]["newest_first"]
    assert log[:2] == [warned, moved]
    assert not any(word in str(log) for word in ("cone", "axiom"))
    assert window.names() == FACTORY
    assert "axiom.explain_problem" not in str(window.get("finder.widgets()"))

    window.press_in_viewport("ctrl+j")
    window.do("bpy.ops.wm.read_homefile(load_ui=False)")
    server.script = [calling("get_scene", detail="reports"), DONE]
    window.send("in another file")
    finish(window)
    assert "to join" not in str(server.requests[-1])


def test_a_setting_and_a_button_have_ask_axiom_in_their_right_click_menus(window, server):
    def ask_about(widget, question):
        sent, server.script = len(server.requests), [DONE]
        window.point_at(*window.place_of(widget))
        window.xdotool("click", 3)
        window.xdotool("key", "End", "Return")
        window.xdotool("type", "--delay", 15, question)
        window.xdotool("key", "Return")
        wait_until(lambda: len(server.requests) > sent, 20)
        finish(window)
        return context_of(server.requests[-1], '"This"')

    window.do("""
        def draw(self, context):
            layout = finder._watch(self.layout, 'added', context)
            layout.prop(context.scene.render, 'film_transparent')
            layout.operator('object.modifier_add').type = 'BEVEL'
        bpy.types.AXIOM_PT_checks.prepend(draw)
    """)
    try:
        setting = ask_about("film_transparent", "when do I need this?")
        window.do("ui.chat.start_afresh()")
        operator = ask_about("object.modifier_add", "")
    finally:
        window.do("bpy.types.AXIOM_PT_checks.remove(draw)")
    assert (setting["api"], setting["value"]) == ("bpy.types.RenderSettings.film_transparent", "off")
    assert setting["owner"] == "bpy.data.scenes['Scene'].render"
    assert (operator["api"], operator["arguments"]) == ("bpy.ops.object.modifier_add", {"type": "BEVEL"})
    assert window.get("ui.chat.exchanges[0].prompt").startswith('What does "Add Modifier" do')
    assert window.get("len(bpy.data.objects['Cube'].modifiers)") == 0


@pytest.mark.full
def test_show_me_opens_the_tab_and_the_menu_and_changes_nothing(window, server):
    def ask_where(query):
        def quote_the_first_place(seen):
            return Reply(f"It is at **{json.loads(seen.results[-1])['result']['places'][0]['path']}**.")

        server.script = [calling("find_in_interface", query=query), quote_the_first_place]
        window.send("where is it?")
        return finish(window)[-1][1]

    editor = "next(a for a in bpy.data.screens['Layout'].areas if a.type == 'PROPERTIES').spaces[0]"
    # The search of the Properties editor renders the material's icon, which takes a minute with no GPU.
    window.do("bpy.data.objects['Cube'].data.materials.clear(); bpy.ops.ed.undo_push()")
    window.press_in_viewport("g", "x", "2", "Return")
    assert "Film > Transparent" in ask_where("transparent background in the render")
    assert window.get(f"{editor}.context") != "RENDER"
    window.click("axiom.show_me")
    window.wait_for(f"[{editor}.context, {editor}.search_filter] == ['RENDER', 'Transparent']", 20)
    window.do(f"{editor}.search_filter = ''")  # The next test's file has a material again.
    assert "Object > Apply > Scale" in ask_where("apply scale")
    window.do("opened = []; note = lambda *_: opened.append(1); bpy.types.VIEW3D_MT_object_apply.append(note)")
    try:
        window.click("axiom.show_me")
        window.wait_for("opened", 20)
        window.xdotool("key", "Escape")
    finally:
        window.do("bpy.types.VIEW3D_MT_object_apply.remove(note)")
    assert window.get("[ui.chat.problem, bpy.context.scene.render.film_transparent]") == ["", False]
    window.press_in_viewport("ctrl+z")  # The artist's move is still the last undo step.
    window.wait_for("bpy.data.objects['Cube'].location.x == 0", 20)


@pytest.mark.full
def test_a_running_request_is_steered_and_its_plan_is_ticked_off(window, server):
    has_spoken = threading.Event()
    cone, torus = (calling("create_object", type=kind).calls for kind in ("CONE", "TORUS"))
    server.script = [
        Reply("- [ ] Add a cone\n- [ ] Remove the cube", cone),
        lambda _: has_spoken.wait(200) and Reply("- [x] Add a cone", [("delete_objects", {"object_names": ["Cube"]})]),
        Reply("- [x] Add a cone\n- [ ] Add a torus", torus),
        Reply("- [x] Add a torus\n\nThe cube stays."),
    ]
    window.send("a cone in place of the cube")
    wait_until(lambda: len(server.seen) == 2)
    assert "Add a cone Remove the cube" in window.shown()
    window.type_prompt("keep the cube, add a torus")
    window.xdotool("key", "Return")
    window.click("axiom.send_now")
    assert "before its next step" in window.shown()
    has_spoken.set()
    assert ["prompt", "keep the cube, add a torus"] in finish(window)
    assert window.names() == sorted([*FACTORY, "Cone", "Torus"])
    shown = window.shown()
    assert (shown.count("Add a torus"), "Remove the cube" in shown) == (1, False)
