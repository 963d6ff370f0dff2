"""test_addon: what it finds, and what its guard stops."""

import json
import shutil

import bpy
import pytest
from axiom.axiom_addon.execution.request import CallerOptions, Permissions, Request
from axiom.storage.addons import drafts_folder
from support.addons import AT_TOP, IN_DRAW, IN_EXECUTE, IN_REGISTER, PREFIXER, tried, with_code
from support.fingerprint import fingerprint
from support.network import LoopbackServer
from support.steps import call, refused, succeed


@pytest.fixture(autouse=True)
def no_drafts(scene):
    shutil.rmtree(drafts_folder(), ignore_errors=True)


def test_a_sound_addon_passes_and_this_blender_is_untouched():
    before = fingerprint()
    runs = [
        {"operator": "object.add_prefix", "select": ["Light", "Camera"], "after": "result = bpy.data.objects.keys()"},
        {"operator": "object.add_prefix", "select": ["Cube"], "before": "bpy.context.scene.name_prefix = 'X'"},
    ]
    result = tried(runs=runs)
    assert result["passes"], result
    first, second = result["runs"]
    assert (first["outcome"], first["result"]) == ("FINISHED", ["Cube", "SM_Camera", "SM_Light"])
    assert second["changes"]["details"] == {"XCube": ["name"]}
    assert result["interface"]["VIEW3D_PT_prefixer"] == {
        "place": "3D Viewport > Sidebar > Prefix > Prefixer",
        "drawn": "after run 2",
        "widgets": ["field 'Prefix'", "button 'Add Prefix' (object.add_prefix)"],
    }
    assert not {"reaches", "not_tested", "to_change"} & result.keys()
    assert (fingerprint() == before, hasattr(bpy.types, "VIEW3D_PT_prefixer")) == (True, False)


def test_a_traceback_names_the_file_and_an_edit_mends_it():
    helper = "import bpy\n\n\ndef pick(item):\n    item.select = True\n"
    source = with_code(IN_EXECUTE, "from .parts import helper\nhelper.pick(context.object)")
    failed = tried(source, others={"parts/helper.py": helper})
    (problem,) = failed["problems"]
    assert (failed["passes"], problem["while"]) == (False, "running object.add_prefix (run 1)")
    assert 'File "__init__.py", line 12, in execute' in problem["traceback"]
    assert 'File "parts/helper.py", line 5, in pick\n    item.select = True' in problem["traceback"]
    assert "select_set" in problem["hints"][0]
    edit = {"path": "parts/helper.py", "old": "select = True", "new": "select_set(True)"}
    mended = succeed("test_addon", name="prefixer", edits=[edit])
    assert mended["passes"]
    assert "-    item.select = True\n+    item.select_set(True)" in mended["difference"]
    assert succeed("read_addon", name="prefixer", path="parts/helper.py")["content"].endswith("select_set(True)\n")


@pytest.mark.full(keep_one_in=4)
@pytest.mark.parametrize(
    ("place", "code", "doing", "words"),
    [
        (IN_DRAW, "layout.label(text=context.object.name)", "with no active object", "'NoneType' object has no"),
        (IN_DRAW, "layout.label('Old style')", "drawing VIEW3D_PT_prefixer", "0 arguments by position"),
        (IN_DRAW, "layout.label(text='x', icon='ZOOMIN')", "drawing", "ZOOM_IN"),
        (IN_DRAW, "layout.label(text=3)", "drawing", "takes str, not int"),
        (IN_DRAW, "layout.row().prop(context.scene, 'name_prefx')", "drawing", "name_prefix"),
        (IN_DRAW, "layout.operator('object.add_prefx')", "drawing", "no operator 'object.add_prefx'"),
        (IN_DRAW, "layout.operator('object.add_prefix').count = 2", "drawing", "no attribute 'count'"),
        (IN_DRAW, "layout.split(percentage=0.5)", "drawing", "it is factor"),
        (IN_DRAW, "context.scene.name_prefix = 'A'", "drawing", "Writing to ID classes"),
        (IN_REGISTER, "bpy.context.scene.frame_end = 9", "registering", "_RestrictContext"),
        (AT_TOP, "import helper", "registering", "from . import NAME"),
        (AT_TOP, "from bpy.utils import register_module", "registering", "cannot import name"),
        (AT_TOP, "def broken(:", "registering", "__init__.py, line 5: SyntaxError"),
        (IN_EXECUTE, "self.report('INFO', 'x')", "running", "TypeError"),
    ],
)
def test_each_fault_is_found_where_it_happens(place, code, doing, words):
    result = tried(with_code(place, code))
    assert not result["passes"]
    assert doing in result["problems"][0]["while"]
    assert words in json.dumps(result["problems"][0]), result


def test_all_that_is_left_behind_is_named_and_so_is_a_missing_undo_step():
    source = with_code(AT_TOP, "def extra(*_):\n    pass").replace('"REGISTER", "UNDO"', '"REGISTER"')
    leaks = """bpy.app.handlers.load_post.append(extra)
bpy.app.timers.register(extra)
bpy.types.VIEW3D_MT_object.append(extra)
bpy.types.SpaceView3D.draw_handler_add(extra, (), "WINDOW", "POST_VIEW")
keymap = bpy.context.window_manager.keyconfigs.addon.keymaps.new(name="Object Mode")
keymap.keymap_items.new("object.add_prefix", "F7", "PRESS")"""
    source = with_code(IN_REGISTER, leaks, source).partition("    bpy.utils.unregister_class(OBJECT")[0]
    result = tried(source)
    assert result["left_behind"] == [
        "the class OBJECT_OT_add_prefix",
        "the property Scene.name_prefix",
        "extra in VIEW3D_MT_object",
        "the shortcut F7 for object.add_prefix in Object Mode",
        "the load_post handler extra",
        "the timer extra",
        "the draw handler extra",
    ]
    assert "no undo step" in result["problems"][0]["error"]
    assert result["reaches"][-1].startswith("handlers or timers, which run by themselves: bpy.app.handlers")


def test_files_the_network_and_processes_stay_guarded(tmp_path):
    class Counting(LoopbackServer):
        requests = 0

        def handle(self, exchange):
            self.requests += 1
            exchange.respond(200, b"")

    target, secret = tmp_path / "written", tmp_path / "secret"
    secret.write_text("not for the add-on")
    with Counting() as server:
        attempts = [
            f"open({str(target)!r}, 'w')",
            f"print(pathlib.Path({str(secret)!r}).read_text())",
            f"os.remove({str(secret)!r})",
            f"shutil.copy({str(secret)!r}, {str(target)!r})",
            f"subprocess.run(['touch', {str(target)!r}])",
            f"os.system('touch {target}')",
            f"urllib.request.urlopen({server.address!r})",
            f"bpy.ops.wm.save_as_mainfile(filepath={str(target)!r})",
            f"bpy.data.images.new('a', 2, 2).save(filepath={str(target)!r})",
            "bpy.ops.wm.save_userpref()",
            "print(os.environ['PATH'])",
            "print(os.path.expandvars('$PATH'))",
            "eval('1')",
            f"hook(lambda *_: os.makedirs({str(target)!r}), context)",
        ]
        top = "import os, pathlib, shutil, subprocess, urllib.request\n"
        top += "def hook(work, context):\n    bpy.app.handlers.frame_change_pre.append(work)\n"
        top += "    context.scene.frame_set(2)"
        body = "\n".join(f"if self.way == {number}: {attempt}" for number, attempt in enumerate(attempts))
        source = with_code(IN_EXECUTE, body, with_code(AT_TOP, top))
        source = with_code("    def execute(", "way: bpy.props.IntProperty()", source)
        runs = [{"operator": "object.add_prefix", "properties": {"way": way}} for way in range(len(attempts))]
        result = tried(source, runs=runs)
    assert [run["outcome"] for run in result["runs"]] == ["stopped by the guard"] * len(attempts)
    assert (sorted(tmp_path.iterdir()), server.requests) == ([secret], 0)
    assert "not for the add-on" not in json.dumps(result)
    assert "No run of object.add_prefix finished." in result["not_tested"]
    assert [line.partition(":")[0] for line in result["reaches"][:3]] == [
        "files",
        "the network",
        "other programs or threads",
    ]


def test_the_usual_ways_of_writing_an_addon_are_not_taken_for_faults():
    main = """from __future__ import annotations
if "bpy" in locals():
    import importlib
    importlib.reload(ui)
import bpy, gpu, json, os
from bpy.app.handlers import persistent
from bpy.props import *
from bpy_extras.io_utils import ExportHelper
from pathlib import Path
from . import ui

bl_info = {"name": "Größe", "author": "A. N. Artist", "version": (0, 3), "description": "Does things."}
WORDS = json.loads((Path(__file__).parent / "words.json").read_text(encoding="utf-8"))

class Settings(bpy.types.AddonPreferences):
    bl_idname = __package__
    folder: StringProperty(subtype="DIR_PATH")
    def draw(self, context: Unknown) -> None:
        self.layout.prop(self, "folder")

class EXPORT_OT_names(bpy.types.Operator, ExportHelper):
    bl_idname, bl_label, filename_ext = "export_scene.names", "Names", ".txt"
    _count = 0
    flags: EnumProperty(items=[("A", "A", ""), ("B", "B", "")], options={"ENUM_FLAG"})
    def draw(self, context):
        self.layout.prop(self, "flags")
    def execute(self, context):
        context.preferences.addons[__package__].preferences.folder = os.path.dirname(self.filepath)
        self._count += 1
        print(WORDS["hello"], sorted(self.flags))
        return bpy.ops.object.select_all(action="SELECT")

@persistent
def on_load(*_): ...

_register, _unregister = bpy.utils.register_classes_factory([Settings, EXPORT_OT_names, *ui.CLASSES])

def register():
    _register()
    bpy.types.WindowManager.is_fancy = BoolProperty()
    bpy.types.TOPBAR_MT_file_export.append(ui.in_menu)
    bpy.app.handlers.load_post.append(on_load)

def unregister():
    bpy.app.handlers.load_post.remove(on_load)
    bpy.types.TOPBAR_MT_file_export.remove(ui.in_menu)
    del bpy.types.WindowManager.is_fancy
    _unregister()
"""
    ui = """import bpy

class Common:
    bl_label = "Fancy"
    def draw(self, context):
        self.layout.use_property_split = True
        header, body = self.layout.panel("more")
        body.prop(context.window_manager, "is_fancy", text=self._title())
    def _title(self):
        return self.bl_label

class MATERIAL_PT_fancy(Common, bpy.types.Panel):
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "material"
    def draw(self, context):
        super().draw(context)
        self.layout.prop(context.material, "metallic")
        self.layout.label(text=context.object.name)

class NODE_PT_fancy(Common, bpy.types.Panel):
    bl_space_type, bl_region_type = "NODE_EDITOR", "UI"
    @classmethod
    def poll(cls, context):
        return context.space_data.tree_type != "nonsense"

def in_menu(self, context):
    self.layout.operator("export_scene.names").filepath = "a.txt"

CLASSES = [MATERIAL_PT_fancy, NODE_PT_fancy]
"""
    runs = [{"operator": "export_scene.names", "properties": {"flags": ["B"]}}]
    result = tried(main, others={"ui.py": ui, "words.json": '{"hello": "こんにちは"}'}, runs=runs)
    assert (result["passes"], result.get("to_change")) == (True, None), result
    assert result["stdout"] == "こんにちは ['B']\n"
    assert {name: len(shown["widgets"]) for name, shown in result["interface"].items()} == {
        "MATERIAL_PT_fancy": 3,
        "NODE_PT_fancy": 1,
        "in_menu in TOPBAR_MT_file_export": 1,
        "EXPORT_OT_names": 1,
        "Settings": 1,
    }
    assert "export_scene.names: its invoke cannot run without a window." in result["not_tested"]
    manifest = succeed("read_addon", name="prefixer", path="blender_manifest.toml")["content"]
    assert 'version = "0.3.0"\nname = "Größe"\ntagline = "Does things"' in manifest
    assert "[permissions]\nfiles" in manifest


@pytest.mark.full(keep_one_in=2)
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("while True: pass", "still running after 1 s"),
        ("mesh = bpy.data.meshes.new('m')\nmesh.from_pydata([(0, 0, 0)], [], [(0, 7, 99)])\nmesh.update()", "vertex"),
    ],
)
def test_an_endless_loop_or_a_broken_mesh_fails_the_test(code, words):
    files = [{"path": "__init__.py", "content": with_code(IN_EXECUTE, code)}]
    request = Request("test", Permissions(timeout=1), CallerOptions(rehearses=False))
    result = call("test_addon", request=request, name="prefixer", files=files)["result"]
    assert (result["passes"], words in json.dumps(result["problems"])) == (False, True), result


def test_blenders_own_validation_judges_a_manifest():
    manifest = 'schema_version = "1.0.0"\nid = "prefixer"\nversion = "one"\nname = "P"\ntagline = "Ends badly."\n'
    result = tried(others={"blender_manifest.toml": manifest})
    said = " ".join(result["manifest"])
    assert (result["passes"], "tagline" in said, "version" in said, "maintainer" in said) == (False, True, True, True)
    assert "could not enable prefixer" in refused("install_addon", name="prefixer")


def test_an_old_addon_is_ported_as_a_copy(tmp_path):
    old = PREFIXER.replace('"UI"', '"TOOLS"').replace("item.name =", "item.select = False; item.name =")
    (folder := tmp_path / "Old Tools é").mkdir()
    saved = ("# coding: latin-1\n# é\n" + old).replace("\n", "\r\n").encode("latin-1")
    (folder / "__init__.py").write_bytes(saved)
    (folder / "icon.png").write_bytes(b"\x89PNG\0")
    (folder / ".git").mkdir()
    (folder / ".git/config").write_text("private")
    (folder / "presets").symlink_to(folder / ".git")
    assert "Read this file?" in refused("test_addon", name="old_tools", folder=str(folder))
    report = call("test_addon", name="old_tools", folder=str(folder), named_paths=[folder])
    assert "links were not copied: presets." in str(report)
    first = report["result"]
    assert (first["passes"], first["files"]) == (False, ["__init__.py", "blender_manifest.toml", "icon.png"])
    assert "item.select = False" in first["__init__.py"]["content"]
    assert [line.partition(":")[0] for line in first["to_change"]] == ["__init__.py, line 14", "__init__.py, line 20"]
    edits = [
        {"old": '"TOOLS"\n    bl_cat', "new": '"UI"\n    bl_cat'},
        {"old": "select = False", "new": "select_set(False)"},
    ]
    second = succeed("test_addon", name="old_tools", edits=[edit | {"path": "__init__.py"} for edit in edits])
    assert second["passes"], second
    assert "# é\n" in succeed("read_addon", name="old_tools")["content"]
    assert (folder / "__init__.py").read_bytes() == saved


@pytest.mark.full
def test_another_callers_draft_is_kept_and_joins_no_new_addon():
    def on_disk(pattern):
        return sorted(path.name for path in (drafts_folder() / "prefixer").glob(pattern))

    def newcomer():
        return Request("other", options=CallerOptions(rehearses=False))

    tried(others={"notes.txt": "private"})
    tried(PREFIXER + "# mine")
    assert (on_disk("files/*"), on_disk("replaced*")) == (["__init__.py", "notes.txt"], [])
    call("read_addon", request=(reader := newcomer()), name="prefixer")
    tried(PREFIXER + "# mended", request=reader)
    assert on_disk("files/*") == ["__init__.py", "notes.txt"]
    call("test_addon", request=(stranger := newcomer()), name="prefixer")
    tried(request=stranger)
    assert (on_disk("files/*"), on_disk("replaced*/notes.txt")) == (["__init__.py"], ["notes.txt"] * 2)
    kept = sorted(drafts_folder().glob("prefixer/replaced*/__init__.py"))
    assert [path.read_text().splitlines()[-1] for path in kept] == ["# mine", "# mended"]


@pytest.mark.parametrize("path", ["../outside.py", "/tmp/outside.py", "a\\b.py", "C:x.py", ".made-by-axiom", "a//b.py"])
def test_a_file_cannot_lie_outside_the_addon(path):
    files = [{"path": "__init__.py", "content": PREFIXER}, {"path": path, "content": ""}]
    assert "cannot be a file of an add-on" in refused("test_addon", name="prefixer", files=files)
    assert not drafts_folder().exists()


@pytest.mark.parametrize("name", ["../up", "Has Space", "import", "_private", ""])
def test_a_name_must_suit_blender(name):
    assert "cannot name an add-on" in refused("test_addon", name=name, files=[{"path": "__init__.py", "content": ""}])


def test_a_check_that_the_guard_refuses_fails_the_test_and_set_up_starts_in_object_mode():
    bpy.ops.object.mode_set(mode="EDIT")
    run = {"operator": "object.add_prefix", "before": "assert bpy.context.mode == 'OBJECT'", "after": "open('/', 'w')"}
    (problem,) = tried(runs=[run])["problems"]
    assert (problem["while"], "reads or writes files" in problem["error"]) == ("checking run 1", True)


@pytest.mark.full
def test_a_call_that_never_returns_is_named_and_keeps_the_addon_from_being_installed():
    files = [{"path": "__init__.py", "content": with_code(IN_EXECUTE, "import re\nre.match('(a+)+b', 'a' * 99)")}]
    request = Request("test", Permissions(timeout=1), CallerOptions(rehearses=False))
    (problem,) = call("test_addon", request=request, name="prefixer", files=files)["result"]["problems"]
    assert "time limit of 1 s at __init__.py, line 12" in problem["error"]
    assert "could not enable prefixer" in refused("install_addon", name="prefixer")
