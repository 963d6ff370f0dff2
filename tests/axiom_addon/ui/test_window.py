"""The built zip in a real window, driven by keys and clicks."""

import shutil

import psutil
import pytest
from PIL import Image
from support.asset_files import model_files, write_files
from support.commands import decoded, red_share, wait_until
from support.model_server import MODEL, Reply, calling
from support.network import closed_port
from support.window import PACKAGE

pytestmark = [pytest.mark.window, pytest.mark.downloads, pytest.mark.full]

FACTORY = ["Camera", "Cube", "Light"]
CONE = calling("create_object", type="CONE")
HANGING = Reply("Let me see", ending="hang")
WORKER = f"sys.modules['{PACKAGE}.axiom_addon.worker_link.connection'].worker"


def batch(tool, **arguments):
    return calling("run_batch", steps=[{"tool": tool, "args": arguments}])


def import_pipeline(window):
    """Gives later code in the window the names `request`, `pipeline` and `context`."""
    window.do(f"""
        import importlib
        importlib.import_module('{PACKAGE}.axiom_addon.tools')
        request = importlib.import_module('{PACKAGE}.axiom_addon.execution.request')
        pipeline = importlib.import_module('{PACKAGE}.axiom_addon.execution.pipeline')
        context = importlib.import_module('{PACKAGE}.axiom_addon.inspection.context')
    """)


def finish(window, seconds=60):
    window.wait_for("not ui.chat.is_busy", seconds)
    return window.entries()


def start_hanging_reply(window, server):
    server.script = [HANGING]
    window.send("add a cone")
    window.wait_for("ui.chat.exchanges[-1].entries")


def test_a_typed_request_reaches_a_real_model_and_ctrl_z_takes_it_back(window, first_run):
    # In one go, since the panel starts an Ollama as soon as it finds one.
    shutil.copytree(first_run[0] / "ollama", window.folder / "ollama", symlinks=True).rename(
        window.folder / "home/ollama"
    )
    window.choose_model("ollama", "", "")
    window.press_in_viewport("g", "x", "2", "Return")

    window.type_prompt("Add a red sphere ")
    log = window.folder / "home/logs/ollama.log"
    wait_until(lambda: log.exists() and "/api/chat" in log.read_text())  # The model loads while the user types.
    window.xdotool("type", "--delay", 15, "at 0, 3, 0")
    window.xdotool("key", "Return")
    window.wait_for("ui.chat.exchanges")

    entries = finish(window, 300)
    assert window.get("bpy.data.objects['Sphere'].location[:]") == [0, 3, 0], entries
    window.press_in_viewport("ctrl+z")
    assert window.names() == FACTORY
    assert window.get("bpy.data.objects['Cube'].location.x") == 2
    assert window.entries() == entries
    window.press_in_viewport("ctrl+z")
    assert window.get("bpy.data.objects['Cube'].location.x") == 0


def test_clicking_away_keeps_the_prompt_and_sends_nothing(window, server):
    window.type_prompt("add a co")
    window.click_at(300, 600)
    assert window.get("[ui.chat.draft, len(ui.chat.exchanges)]") == ["add a co", 0]


def test_an_empty_prompt_is_explained(window):
    window.click("Send")
    assert "prompt is empty" in window.shown()


def test_a_prompt_that_failed_is_kept_and_enter_sends_it_again(window, server):
    window.choose_model("compatible", MODEL, f"127.0.0.1:{closed_port()}")
    window.send("add a cone")
    ((kind, message),) = finish(window)
    assert (kind, "cannot reach" in message, window.get("ui.chat.draft")) == ("error", True, "add a cone")

    window.choose_model("compatible", MODEL, server.address_for("compatible"))
    server.script = [CONE, Reply("Done.")]
    window.send("")
    assert finish(window) == [["step", "Added Cone"], ["reply", "Done."]]


def test_the_shortcut_opens_a_prompt_over_the_viewport_and_the_sidebar_shows_the_reply(window, server):
    server.script = [Reply("Hello.")]
    window.do("next(a for a in bpy.context.screen.areas if a.type == 'VIEW_3D').spaces.active.show_region_ui = False")
    window.press_in_viewport("ctrl+shift+a")
    window.xdotool("type", "--delay", 15, "hi there")
    window.xdotool("key", "Return")
    window.wait_for("ui.chat.exchanges and not ui.chat.is_busy and ui.sidebars()[0].width > 1")
    assert "hi there Hello." in window.shown()


def test_a_prompt_of_two_lines_with_the_viewport_attached(window, server):
    server.script = [Reply("A cube.")]
    window.do("bpy.ops.axiom.attach_viewport()")
    window.type_prompt("what is @Cube")
    window.xdotool("key", "shift+Return")
    if window.get("bpy.app.version < (5, 2)"):
        window.click("axiom_line_1")
    window.xdotool("type", "--delay", 15, "in one word")
    window.xdotool("key", "Return")
    window.wait_for("ui.chat.exchanges and not ui.chat.is_busy")
    assert window.get("[ui.chat.exchanges[0].prompt, ui.chat.attachments]") == ["what is @Cube\nin one word", []]
    assert len(Image.open(decoded(server.seen[-1].pictures[0])).getcolors(10**6)) > 100


def test_an_unfolded_step_selects_its_objects_and_its_edited_code_runs_in_its_place(window, server):
    server.script = [calling("create_object", type="CONE", location=[0, 3, 0]), Reply("Done.")]
    window.send("add a cone")
    finish(window)
    window.do("bpy.context.view_layer.objects.active = bpy.data.objects['Light']")
    window.click("Added Cone")
    window.click("Cone")
    assert window.get("[o.name for o in bpy.context.view_layer.objects.selected]") == ["Cone"]
    window.click("Edit Code")
    editors = "[a for a in bpy.context.screen.areas if a.type == 'TEXT_EDITOR']"
    window.do(f"""
        (editor,) = {editors}
        text = editor.spaces.active.text
        text.from_string(text.as_string().replace('3', '5'))
    """)
    x, y = window.get("[editor.x + 60, editor.y + editor.height - 13]")
    window.click_at(x, window.size[1] - y)  # Run with Axiom, which the header starts with.
    window.wait_for("bpy.data.objects['Cone'].location.y == 5")
    assert window.names() == sorted([*FACTORY, "Cone"])
    window.do("""
        with bpy.context.temp_override(window=bpy.data.window_managers[0].windows[0], area=editor):
            bpy.ops.screen.area_close()
    """)


def test_the_stop_button(window, server):
    start_hanging_reply(window, server)
    window.click("Stop")
    assert finish(window) == [["reply", "Let me see"], ["notice", "Stopped."]]
    assert server.client_left.wait(30)


def test_opening_another_file_stops_the_reply(window, server):
    start_hanging_reply(window, server)
    window.do("bpy.ops.wm.read_homefile(load_ui=False)")
    assert "Stopped, because another file was opened." in window.shown()
    assert server.client_left.wait(30)
    assert window.get("ui.chat.draft") == "add a cone"


def test_a_killed_worker_is_reported(window, server):
    start_hanging_reply(window, server)
    window.do(f"{WORKER}.process.kill()")
    assert "worker stopped" in finish(window)[1][1]
    assert window.get("ui.chat.draft") == "add a cone"


def test_a_step_waits_for_the_users_transform(window, server):
    server.script = [CONE, Reply("Done.")]
    window.press_in_viewport("g", "x", "2")
    window.do("ui.chat.draft = 'add a cone'; ui.chat.send()")
    window.wait_for("'Waiting until you finish' in ui.chat.session.progress[0]")
    assert window.names() == FACTORY
    window.xdotool("key", "Return")
    finish(window)
    assert "Cone" in window.names()
    window.press_in_viewport("ctrl+z")
    assert (window.names(), window.get("bpy.data.objects['Cube'].location.x")) == (FACTORY, 2)


def test_the_model_sees_the_real_viewport_and_an_editor(window, server):
    window.do("bpy.data.materials['Material'].diffuse_color = (1, 0, 0, 1)")
    views = [{"view": "VIEWPORT"}, {"view": "EDITOR", "editor": "outliner"}, {"view": "CAMERA"}]
    server.script = [*(calling("look", **view) for view in views), calling("look", editor="PREFERENCES"), Reply("Ah.")]
    window.send("what do you see?")
    finish(window)
    viewport, editor, camera = map(decoded, server.seen[-1].pictures)
    assert (red_share(viewport) > 0.01, red_share(camera)) == (True, 0)
    outliner = "next(a for a in bpy.data.window_managers[0].windows[0].screen.areas if a.type == 'OUTLINER')"
    assert Image.open(editor).width == pytest.approx(window.get(f"{outliner}.width"), abs=2)
    assert len(Image.open(editor).getcolors(10**6)) > 100
    assert "OUTLINER" in server.last_report()["hints"][0]
    assert set(window.get("bpy.data.images.keys()")) <= {"Render Result", "Viewer Node"}  # Blender's own.


def test_a_question_is_answered_in_the_panel(window, server):
    target = window.folder / "note.txt"
    server.script = [calling("execute_code", code=f"open({str(target)!r}, 'w').close()", needs_files=True), Reply("OK")]
    window.send("write a note")
    window.wait_for("ui.chat.session.question")
    assert not target.exists()
    window.click("Allow")
    finish(window)
    assert target.exists()


def test_blender_still_knows_of_unsaved_work_after_a_recovery_copy(window, server):
    window.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(window.folder / 'work.blend')!r})")
    window.press_in_viewport("g", "x", "2", "Return")
    server.script = [calling("execute_code", code="bpy.ops.mesh.primitive_cone_add(); 1 / 0"), Reply("Sorry.")]
    window.send("add a cone")
    assert finish(window)[0][0] == "failed_step"
    assert window.get("[bpy.data.is_dirty, bpy.data.filepath]") == [True, str(window.folder / "work.blend")]


@pytest.mark.parametrize("language", ["ja_JP", "zh_HANS"])
def test_english_node_names_work_in_any_language(window, server, language):
    code = "m = bpy.data.materials.new('M'); m.use_nodes = True; result = m.node_tree.nodes['Principled BSDF'].type"
    server.script = [calling("execute_code", code=code), Reply("完了しました。")]
    view = "bpy.context.preferences.view"
    window.do(f"{view}.language = '{language}'; {view}.use_translate_new_dataname = True")
    try:
        window.send("make a material")
        finish(window)
        users_own = window.do("m = bpy.data.materials.new('U'); m.use_nodes = True; result = m.node_tree.nodes.keys()")
    finally:
        window.do(f"{view}.language = 'en_US'")
    assert "Principled BSDF" not in users_own
    assert server.last_report()["result"] == "BSDF_PRINCIPLED"


def test_a_provider_is_set_up_by_keys_and_clicks_and_blender_keeps_no_copy_of_the_key(window, server):
    key = "sk-planted-" + "0123456789" * 16
    setup = f"sys.modules['{PACKAGE}.axiom_addon.ui.model_setup'].model_setup"
    window.press_in_viewport("g", "x", "2", "Return")
    window.choose_model("google", "", server.address_for("google"))
    window.do(f"""
        manager = bpy.data.window_managers[0]
        area = next(area for area in manager.windows[0].screen.areas if area.type == 'VIEW_3D')
        area.type, bpy.context.preferences.active_section, manager.addon_search = 'PREFERENCES', 'ADDONS', 'Axiom'
        bpy.ops.preferences.addon_expand(module='{PACKAGE}')
        finder.watch_preferences('{PACKAGE}')
    """)
    try:
        window.wait_for(f"{setup}.models")
        window.type_into("key", key)
        window.xdotool("key", "Return")
        window.type_into("model", "scrip")
        window.xdotool("key", "Down", "Return")
        window.wait_for(f"{setup}.key_source")
        server.script = [Reply("OK")]
        window.click("axiom.test_model")
        window.wait_for(f"not {setup}.is_waiting")
        assert window.get(f"{setup}.status").startswith("gemini-3-scripted answered")
        info_log = window.do("""
            area.type = 'INFO'
            with bpy.context.temp_override(window=manager.windows[0], area=area):
                bpy.ops.info.select_all(action='SELECT')
                bpy.ops.info.report_copy()
            bpy.ops.wm.save_userpref()
            result = manager.clipboard
        """)
    finally:
        window.do("area.type = 'VIEW_3D'")
    assert server.headers[-1][1]["x-goog-api-key"] == key
    assert ("transform.translate" in info_log, "planted" in info_log) == (True, False)
    stored = [window.log, *(window.folder / "profile/config").iterdir(), *(window.folder / "home").glob("*.json")]
    assert [path.name for path in stored if key.encode() in path.read_bytes()] == ["keys.json"]


def test_rollbacks_among_the_users_edits_undos_and_redos_lose_nothing(window):
    import_pipeline(window)
    window.do("""
        import random
        from support import random_scripts
        from support.fingerprint import fingerprint
        seeded = random.Random(7)
        with context.in_viewport():
            # Drawing is what takes the time where there is no GPU.
            bpy.context.preferences.system.viewport_aa = 'OFF'
            bpy.context.space_data.overlay.show_overlays = False
            bpy.context.space_data.shading.type = 'WIREFRAME'
            random_scripts.furnish()
            for _ in range(40):  # So that the user's undos never reach a scene without the rig.
                bpy.ops.ed.undo_push(message='Furnished')
    """)
    user_keys = {
        "edit": [("g", "z", "1", "Return")],
        "undo": [("ctrl+z",)],
        "undo and redo": [("ctrl+z",), ("ctrl+shift+z",)],
        "nothing": [],
    }
    for number in range(100):
        if number % 5 == 0:
            window.do("""
                with context.in_viewport():
                    random_scripts.enter(seeded.choice(random_scripts.MODES))
                    bpy.ops.ed.undo_push(message='Mode')
                    random_scripts.user_edits(seeded)
            """)
        for keys in user_keys[window.get(f"seeded.choice({list(user_keys)})")]:
            window.press_in_viewport(*keys)
        window.do("""
            before, script = fingerprint(), random_scripts.failing_script(seeded)
            directly = request.CallerOptions(rehearses=False)
            hurried = request.Request('test', request.Permissions(timeout=0.3), directly)
            report = pipeline.call_tool('execute_code', {'code': script}, hurried)
        """)
        # A turn of the event loop later, with the window redrawn.
        window.do("assert report.rolled_back and fingerprint() == before, (script, report)")
        window.press_in_viewport("ctrl+shift+z")
        assert window.get("fingerprint() == before"), f"Redo revived script {number}"


def test_undo_and_redo_bring_back_what_a_step_replaced(window):
    import_pipeline(window)
    window.do("""
        from support.fingerprint import fingerprint
        from support.replacing_scripts import SCRIPTS
        states = [fingerprint()]
        for script in [script for script in SCRIPTS.values() for _ in range(5)]:
            report = pipeline.call_tool('execute_code', {'code': script}, request.Request('test'))
            assert report.changes, report
            states.append(fingerprint())
        for move, expected in ((bpy.ops.ed.undo, states[-2::-1]), (bpy.ops.ed.redo, states[1:])):
            for state in expected:
                with context.in_viewport():
                    move()
                now = fingerprint()
                assert now == state, [(now.get(k), state.get(k)) for k in now | state if now.get(k) != state.get(k)]
    """)
    assert window.get("[item.name for item in bpy.data.user_map() if 'axiom_relink' in item]") == []


def test_only_axioms_removals_make_ctrl_z_reload_the_file_and_only_until_another_is_opened(window):
    def step(code):
        window.do(f"assert pipeline.call_tool('execute_code', {{'code': {code!r}}}, request.Request('test')).changes")

    def ctrl_z_reloads():
        address = window.get("bpy.data.objects['Camera'].as_pointer()")
        window.press_in_viewport("ctrl+z")
        assert window.get("bpy.context.preferences.edit.use_global_undo")
        return window.get("bpy.data.objects['Camera'].as_pointer()") != address

    import_pipeline(window)
    step("bpy.data.objects.remove(bpy.data.objects['Light'])")
    assert (ctrl_z_reloads(), window.names()) == (True, FACTORY)

    window.do("bpy.ops.wm.read_homefile(load_ui=False)")
    step("bpy.data.objects['Cube'].location.x = 1")
    window.do("bpy.data.objects.remove(bpy.data.objects['Light'])")
    step("bpy.data.objects['Cube'].location.x = 2")
    assert (ctrl_z_reloads(), window.get("bpy.data.objects['Cube'].location.x")) == (False, 1)


def test_disabling_the_addon_stops_the_reply_and_the_worker(window, server):
    start_hanging_reply(window, server)
    process = psutil.Process(window.get(f"{WORKER}.process.pid"))
    window.do(f"bpy.ops.preferences.addon_disable(module='{PACKAGE}')")
    wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    window.do(f"bpy.ops.preferences.addon_enable(module='{PACKAGE}')")
    assert "Axiom was disabled" in window.entries()[1][1]
    assert (window.get("bpy.context.window_manager.axiom_prompt"), window.names()) == ("add a cone", FACTORY)
    assert "Traceback" not in window.log.read_text()


def test_a_project_is_run_reviewed_and_restored_from_the_panel(window, server):
    library = write_files(window.folder / "boat", model_files())
    stages = [
        {"id": "boat", "op": "import_asset_package", "params": {"path": str(library), "location": [3, 0, 0]}},
        {"id": "mast", "op": "set_color", "params": {"object_name": "Mast", "color": "red"}},
    ]
    server.script = [
        batch("create_generation_project", project_dir=str(window.folder / "harbour")),
        batch("create_checkpoint", name="Empty"),
        batch("add_generation_stages", stages=stages),
        Reply("Planned."),
    ]
    window.send(f"plan it in {window.folder}")
    finish(window)
    window.do("ui.chat.start_afresh()")  # So that the project's panel is on the screen.
    wait_until(lambda: "0 of 2 stages" in window.shown(), explain=window.shown)
    window.click("Run Stages")
    wait_until(lambda: "no object named 'Mast'" in window.shown() and "licence: unknown" in window.shown())
    assert window.names() == [*FACTORY, "Sail"]
    window.do("ui.chat.start_afresh()")
    window.click("axiom.restore_checkpoint")
    wait_until(lambda: "0 of 2 stages" in window.shown())
    assert window.names() == FACTORY
    window.press_in_viewport("ctrl+z")
    assert window.names() == [*FACTORY, "Sail"]
