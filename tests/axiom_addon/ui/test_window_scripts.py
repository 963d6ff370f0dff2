"""A technical artist's day, with real clicks: an old script, an add-on of their own, and a folder of files."""

import json

import bpy
import pytest
from axiom.cli.application import find_blender
from support.addons import IN_DRAW, IN_REGISTER, PREFIXER, with_code
from support.model_server import MODEL, Reply, calling
from support.window import HEIGHT, PACKAGE, WIDTH, Window

pytestmark = [pytest.mark.window, pytest.mark.downloads]

OLD = """import bpy

lamp = bpy.data.objects.new("Key", bpy.data.lamps.new("Key", "POINT"))
bpy.context.scene.objects.link(lamp)
"""
EDITS = [{"old": "data.lamps", "new": "data.lights"}, {"old": "scene.objects", "new": "collection.objects"}]
DONE = Reply("Done.")


def using(tool, **arguments):
    return calling("run_batch", steps=[{"tool": tool, "args": arguments}])


def finish(window):
    window.wait_for("not ui.chat.is_busy and not ui.chat.docs_progress", 300)


def wait_for_question(window):
    window.wait_for("ui.chat.session.question", 300)


def run_script(window):
    window.point_at(WIDTH // 4, HEIGHT // 2)
    window.xdotool("key", "alt+p")


@pytest.mark.full
def test_an_old_script_is_checked_and_then_fixed_after_it_has_failed(window, server, tmp_path):
    window.do(f"""
        from support import editors
        editors.open_editor("TEXT_EDITOR")
        area = editors.main_area()
        area.spaces.active.text = bpy.data.texts.new("lamp.py")
        area.spaces.active.text.from_string({OLD!r})
        bpy.ops.ed.undo_push(message="Typed")
        area.spaces.active.show_region_ui = True
        sidebar = next(region for region in area.regions if region.type == "UI")
    """)
    window.point_at(WIDTH // 4, HEIGHT // 2)
    window.do("sidebar.active_panel_category = 'Axiom'; ui.redraw()")
    try:
        window.click("Check Script")
        edge = window.get("sidebar.x")
        window.point_at(edge, HEIGHT // 2)
        window.xdotool("mousedown", 1)
        window.point_at(edge - 200, HEIGHT // 2)
        window.xdotool("mouseup", 1)
        assert "SceneObjects has no attribute link" in window.shown()
        window.click("Line 3")
        assert (window.get("bpy.data.texts['lamp.py'].current_line_index"), server.requests) == (2, [])
        run_script(window)
        server.script = [using("edit_text", name="lamp.py", edits=EDITS), using("try_text", name="lamp.py"), DONE]
        window.place_of("axiom.fix_failed_script")
        window.screenshot(tmp_path / "failed.png")
        window.xdotool("key", "Escape")  # Blender's own pop-up for the error would take the click.
        window.click("axiom.fix_failed_script")
        window.wait_for("ui.chat.exchanges")
        finish(window)
        sent = json.dumps(server.requests[0]["messages"][-1])
        for words in (
            "Traceback (most recent",
            "lamps are lights",
            "Line 4: SceneObjects",
            "objects.link(lamp)",
            "edit_text",
        ):
            assert words in sent
        assert (server.last_report()["result"]["steps"][0]["passes"], "Key" in window.names()) == (True, False)
        assert "+bpy.context.collection" in window.shown()
        window.screenshot(tmp_path / "fixed.png")
        run_script(window)
        window.wait_for("'Key' in bpy.context.scene.objects")
    finally:
        window.do("editors.main_area().ui_type = 'VIEW_3D'; bpy.ops.axiom.show_sidebar()")


def test_a_batch_asks_once_and_ends_with_a_table(window, server, tmp_path):
    (folder := tmp_path / "props").mkdir()
    window.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(folder / 'chair.blend')!r}, copy=True)")
    (folder / "damaged.blend").write_text("not a scene")
    code = "for item in bpy.data.objects:\n    item.name = 'SM_' + item.name"
    server.script = [using("run_on_files", paths=[str(folder)], code=code), DONE]
    window.do(f"ui.chat.write({f'Put SM_ before all names in {folder}'!r}); bpy.ops.axiom.send()")
    wait_for_question(window)
    assert ("SM_Camera" in window.shown(), (folder / "Axiom copies").exists()) == (True, False)
    window.screenshot(tmp_path / "question.png")
    window.click("Allow")
    finish(window)
    assert "damaged.blend Failed chair.blend Changed" in window.shown()
    window.screenshot(tmp_path / "table.png")
    assert window.names() == ["Camera", "Cube", "Light"]
    with bpy.data.libraries.load(str(folder / "Axiom copies/chair.blend")) as (found, _):
        assert sorted(found.objects) == ["SM_Camera", "SM_Cube", "SM_Light"]


@pytest.mark.full
def test_an_addon_fails_is_mended_and_works_after_a_restart_without_axiom(first_window, server, tmp_path):
    def install(*tests):
        server.script = [*tests, using("install_addon", name="prefixer"), DONE]
        window.send("a panel please")
        wait_for_question(window)
        assert "It will run unguarded" in window.shown()
        window.screenshot(tmp_path / "question.png")
        window.click("Allow")
        finish(window)
        return server.last_report()

    def editing(old, new):
        return using("test_addon", name="prefixer", edits=[{"path": "__init__.py", "old": old, "new": new}])

    faulty = "layout.label(text=context.object.name)"
    files = [{"path": "__init__.py", "content": with_code(IN_DRAW, faulty)}]
    with Window(tmp_path / "window", like=first_window) as window:
        window.choose_model("compatible", MODEL, server.address_for("compatible"))
        assert install(using("test_addon", name="prefixer", files=files), editing(faulty, "pass"))["status"] == "ok"
        assert [json.loads(seen.results[-1])["result"]["steps"][0]["passes"] for seen in server.seen[1:3]] == [
            False,
            True,
        ]
        server.script = [using("remove_addon", name="prefixer"), DONE]
        window.send("remove it")
        wait_for_question(window)
        window.click("Allow")
        finish(window)
        assert window.get("hasattr(bpy.types, 'VIEW3D_PT_prefixer')") is False
        assert install()["status"] == "ok"
        assert install(editing('"SM_"', '"GEO_"'))["status"] == "ok"
        # This version fails only where there is a window, so the one before it has to come back.
        failed = install(editing(IN_REGISTER, f"    assert bpy.app.background\n{IN_REGISTER}"))
        assert "the earlier version stays" in failed["hints"][0]
        assert window.get("bpy.context.scene.name_prefix") == "GEO_"
        source = tmp_path / "window/profile/extensions/user_default/prefixer/__init__.py"
        assert source.read_text() == with_code(IN_DRAW, "pass", PREFIXER.replace("SM_", "GEO_"))

        window.kill()  # As a crash would, so Blender saves no preferences on its way out.
        window.start([find_blender(None)])
        window.do(f"bpy.ops.preferences.addon_disable(module={PACKAGE!r}); bpy.ops.wm.save_userpref()", 300)
        window.kill()
        window.start([find_blender(None)])
        assert window.get(f"[name for name in sys.modules if name.startswith({PACKAGE!r})]") == []
        window.xdotool("key", "Escape")
        window.do("""
            import types
            from support import editors, widget_finder as finder
            finder.install("VIEW3D_PT_prefixer")
            area = editors.main_area()
            area.spaces.active.show_region_ui = True
            sidebar = next(region for region in area.regions if region.type == "UI")
            no_chat = types.SimpleNamespace(docs_progress=None, exchanges=[])
            ui = types.SimpleNamespace(redraw=area.tag_redraw, chat=no_chat)
        """)
        window.wait_for("sidebar.active_panel_category == 'Item'")
        window.do("sidebar.active_panel_category = 'Prefix'; ui.redraw()")
        window.click("object.add_prefix")
        window.wait_for("'GEO_Cube' in bpy.data.objects")
        window.screenshot(tmp_path / "without axiom.png")
