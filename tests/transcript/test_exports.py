"""An exported script builds the scene that the conversation built: in plain bpy, or through the installed Axiom."""

import ast
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import bpy
import numpy as np
import pytest
from axiom.axiom_addon.execution.modes import enter_object_mode
from axiom.axiom_addon.execution.request import CallerOptions, Permissions, Request
from axiom.axiom_addon.inspection.context import forget_freed_scene
from axiom.axiom_addon.tools import catalog
from axiom.core.errors import AxiomError
from axiom.transcript.entries import Exchange
from axiom.transcript.exports import LEFT_OUT, as_script
from axiom.transcript.step_source import source_of
from support.asset_files import model_files, write_files, zipped
from support.commands import wait_until
from support.fingerprint import fingerprint
from support.furniture import CHAIR, top_of
from support.steps import call, names
from support.window import Window

CALLS = Path(__file__).with_name("exported_calls.toml").read_text(encoding="utf-8")
# These need the worker, the docs index or an asset server, and leave the scene alone. They have tests of their own.
CALLED_ELSEWHERE = [
    "search_api_docs",
    "get_api_doc",
    "find_tools",
    "search_lessons",
    "read_lesson",
    "search_assets",
    "get_asset_info",
    "knowledge_stats",
    "download_asset",
    "analyze_render_quality",
    "compare_renders",
]
WITHOUT_AXIOM = """
import bpy, os, runpy, sys
sys.modules.update(dict.fromkeys(["axiom", "httpx2", "PIL", "yaml"]))
runpy.run_path(sys.argv[1])
try:
    runpy.run_path(sys.argv[2])
except RuntimeError as error:
    print(error)
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[3])
sys.stdout.flush()
os._exit(0)
"""


def without_builds():
    """Plain bpy makes ordinary objects."""
    return fingerprint() | {"builds": None}


def script(code):
    return "execute_code", {"code": code}


def create(kind, **arguments):
    return "create_object", {"type": kind, **arguments}


def batch(*calls):
    return "run_batch", {"steps": [{"tool": tool, "args": arguments} for tool, arguments in calls]}


def exported(*calls, prompt="Build it", folder=""):
    """Makes the calls, and returns their script."""
    exchange = Exchange(prompt)
    request = Request(
        "test", Permissions(timeout=600, user_words=(str(folder),)), CallerOptions(waits_for_renders=True)
    )
    for tool, arguments in calls:
        report = call(tool, request=request, **arguments)
        assert report["status"] == "ok", f"{tool}: {report['hints']} {report['traceback']}"
        exchange.add({"type": "step", "tool": tool, "args": arguments, **report})
    return as_script([exchange])


def start_again():
    bpy.ops.wm.read_factory_settings()
    forget_freed_scene()


@pytest.fixture
def run(scene, tmp_path):
    def run(source):
        (path := tmp_path / "exported.py").write_text(source, encoding="utf-8")
        runpy.run_path(str(path))

    return run


def described():
    """Without addresses in memory, or the order of new vertices and faces, which differ from run to run."""
    enter_object_mode()  # Axiom returns to Edit Mode after a step, which a script need not do.
    found = without_builds()
    for name in (name for name in found if name.startswith("mesh ")):
        vertices, faces, materials = found[name]
        found[name] = (sorted(vertices), sorted((len(corners), *rest) for corners, *rest in faces), materials)
    return {name: re.sub(r"0x[0-9a-f]+", "", str(entry)) for name, entry in found.items()}


def exact_meshes():
    """Every number of every mesh, in its order, so that a later step finds the same vertex under the same index."""
    return {
        mesh.name: np.concatenate(
            [
                np.ravel([vertex.co for vertex in mesh.vertices]),
                np.ravel([corner.uv for corner in mesh.uv_layers["UVMap"].data]),
                [corner.vertex_index for corner in mesh.loops],
                [face.use_smooth for face in mesh.polygons],
                [edge.use_edge_sharp for edge in mesh.edges],
            ]
        )
        for mesh in bpy.data.meshes
    }


def assert_rebuilds(run, source):
    built = described()
    start_again()
    run(source)
    assert described() == built


def needs_axiom(source):
    return "script_tools()" in source


PRIMITIVES = [
    create(kind, **arguments)
    for kind in ("CUBE", "SPHERE", "ico sphere", "CYLINDER", "CONE", "TORUS", "PLANE", "GRID", "MONKEY", "EMPTY")
    for arguments in (
        {},
        {"name": " Cube ", "size": 0.5, "location": [1, 2, 3], "rotation": [10, 20, 400], "segments": 7},
        {"name": None, "radius": 0.7, "height": 0.3, "segments": 12.0},
        {"size": [1, 2, 3], "segments": 9, "color": None if kind == "EMPTY" else "Sky Blue"},
        {"dimensions": [3, 1, 0.5], "color": None if kind == "EMPTY" else [0.1, 0.2, 0.3, 0.5]},
    )
]


@pytest.mark.parametrize(
    "setting",
    [
        "scene.unit_settings.scale_length = 0.25",
        "scene.unit_settings.scale_length = 0.25\nscene.unit_settings.system = 'NONE'",
        "bpy.data.collections['Collection'].hide_render = True",
    ],
)
def test_plain_bpy_makes_the_same_primitives_as_the_tool(run, setting):
    source = exported(script(f"scene = bpy.context.scene\n{setting}"), batch(*PRIMITIVES))
    assert not needs_axiom(source)

    def objects():
        sizes = {item.name: round(item.empty_display_size, 5) for item in bpy.data.objects}
        return sizes, {name: entry for name, entry in without_builds().items() if not name.startswith("mesh ")}

    built, meshes, materials = objects(), exact_meshes(), [mesh.materials.keys() for mesh in bpy.data.meshes]
    start_again()
    run(source)
    assert objects() == built
    assert [mesh.materials.keys() for mesh in bpy.data.meshes] == materials
    for name, numbers in exact_meshes().items():
        np.testing.assert_allclose(numbers, meshes[name], atol=1e-5, err_msg=name)


def test_what_the_conversation_made_is_moved_coloured_and_deleted_in_plain_bpy(run):
    source = exported(
        script("bpy.context.scene.unit_settings.scale_length = 0.5"),
        create("CUBE", color=[1, 0, 0, 0.5]),
        batch(create("CONE"), create("CONE"), ("set_color", {"object_name": "Cone.001", "color": "#abc"})),
        ("transform_object", {"object_name": "Cube.001", "location": [1, 2, 3], "rotation": [0, 0, 45], "scale": 2}),
        ("blender_transform_object", {"object_name": "Cube.001", "location": [0, 0, 1], "relative": True}),
        ("set_color", {"object_name": "Cube.001", "color": "teal"}),
        ("delete_objects", {"object_names": ["Cube", "Cone"]}),
        script("bpy.data.objects['Light'].location = bpy.data.objects['Cube.001'].matrix_world.translation"),
    )
    assert not needs_axiom(source)
    assert_rebuilds(run, source)


@pytest.mark.parametrize(
    "last",
    [
        ("transform_object", {"object_name": "Cone", "location": [1, 1, 1]}),
        ("set_color", {"object_name": "Cone", "color": "red"}),
        ("delete_objects", {"object_names": ["Light"]}),
    ],
    ids=lambda last: last[0],
)
def test_a_call_on_an_object_that_may_not_be_simple_goes_to_axiom(run, last):
    tie = "cone = bpy.data.objects['Cone']\ncone.parent, cone.data = bpy.data.objects['Light'], bpy.data.meshes['Cube']"
    source = exported(create("CONE"), script(tie), last)
    assert f"\ntools.{last[0]}(" in source
    assert_rebuilds(run, source)


def test_one_cone_is_a_short_script(scene):
    source = exported(create("CONE"), prompt="Add a cone")
    assert len(source) < 2_000
    assert "# Add a cone\nadd_mesh(\n    'Cone'," in source


ADD = "bpy.context.collection.objects.link(bpy.data.objects.new({}, None))"
# Each is followed by a step that needs the builtins, `bpy`, Object Mode and a namespace without `leftover`.
SCRIPTS = {
    "multi-line string": 'leftover = """a\n  b\n\n\'\'\'c"""\n' + ADD.format("repr(leftover)"),
    "global": "def set():\n    global leftover\n    leftover = 'G'\nset()\n" + ADD.format("leftover"),
    "star": "from math import *\n" + ADD.format("str(pow(2, 2))"),
    "future": "from __future__ import annotations\ndef f(x: Unknown): return 'F'\n" + ADD.format("f(1)"),
    "builtin": "str = str(max(1, 2))\n" + ADD.format("str") + "\nbpy = None",
    "class": "size = 3\nclass Box:\n    size = size\n" + ADD.format("str(Box.size)"),
    "main": "if __name__ == '__main__':\n\t" + ADD.format("'Main'"),
    "helper's name": "begin_step = START = add_mesh = 'Own'\n" + ADD.format("START"),
    "line ends": "leftover = '''a\r\nb\x01'''\r\n" + ADD.format("repr(leftover)"),
    "edit mode": ADD.format("'E'") + "\nbpy.ops.object.mode_set(mode='EDIT')",
    "3D view": "name = '''a\n''' + bpy.context.area.type\n" + ADD.format("repr(name)"),
}
CHECK = f"""
try:
    found = leftover
except NameError:
    found = str(pow(2, 3)) + bpy.context.mode
{ADD.format("found")}
"""


@pytest.mark.parametrize("prefix", ["", "tools.set_frame_range(frame_end=9)\n"], ids=["plain", "with tools"])
@pytest.mark.parametrize("case", SCRIPTS)
def test_a_script_means_what_it_meant_as_a_step(run, case, prefix):
    code = SCRIPTS[case] + "\n" + prefix
    source = exported(script(code), script(CHECK))
    assert needs_axiom(source) == bool(prefix)
    as_strings = ["future", "helper's name", "line ends"]
    if prefix:
        as_strings += ["global", "star", "builtin", "class"]
    assert ("exec(" in source) == (case in as_strings)
    assert_rebuilds(run, source)


@pytest.mark.parametrize("suffix", ["", "\ntools.get_scene()"])
def test_a_step_can_go_on_in_edit_mode(run, suffix):
    source = exported(
        script("bpy.ops.object.mode_set(mode='EDIT')\nbpy.ops.mesh.subdivide()"),
        script("bpy.ops.mesh.poke()" + suffix),
    )
    start_again()
    run(source)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(bpy.data.meshes["Cube"].polygons) == 6 * 4 * 4


def test_a_variable_named_tools_needs_no_axiom(scene):
    assert not needs_axiom(exported(script("tools = ['Saw']  # tools\n" + ADD.format("tools.pop()"))))


def test_text_stays_text(run):
    odd = "a'''\"\"\"\\\nraise SystemExit\r1 / 0\x0c\u2028# coding: utf-7"
    plain = exported(create("CONE", name=odd), ("set_color", {"object_name": odd, "color": "red"}), prompt=odd)
    assert_rebuilds(run, plain)
    start_again()
    with_axiom = exported(batch(*[("create_text", {"text": odd, "name": odd})] * 6), prompt=odd)
    assert_rebuilds(run, with_axiom)
    for source in (plain, with_axiom):
        assert not any(isinstance(node, ast.Name) and node.id == "SystemExit" for node in ast.walk(ast.parse(source)))


def test_with_no_axiom_plain_bpy_runs_and_a_script_that_needs_axiom_says_so_first(scene, tmp_path):
    plain = exported(create("SPHERE", color="red"), script(SCRIPTS["star"]))
    bpy.data.orphans_purge()  # As saving does.
    built = described()
    with_axiom = exported(script(ADD.format("'Early'")), ("create_text", {"text": "Hi"}))
    paths = [tmp_path / name for name in ("plain.py", "with_axiom.py", "built.blend")]
    paths[0].write_text(plain, encoding="utf-8")
    paths[1].write_text(with_axiom, encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", WITHOUT_AXIOM, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "This script needs Axiom, and has changed nothing. Install" in done.stdout
    bpy.ops.wm.open_mainfile(filepath=str(paths[2]))
    assert described() == built


LOOP = """
from tools import create_object
cube = bpy.data.objects['Cube']
tools.delete_objects(['Light'])
for number in range(300):
    bpy.data.objects[create_object('EMPTY')['name']].parent = cube
    if number == 100:
        bpy.context.view_layer.active_layer_collection = bpy.context.view_layer.layer_collection
try:
    tools.get_object('Nothing')
except Exception:
    cube.name = 'Parent'
"""


def test_a_script_that_calls_tools_is_one_step_and_keeps_its_references(run):
    assert_rebuilds(run, exported(script(LOOP)))
    assert "tools" not in sys.modules
    bpy.ops.ed.undo()
    assert names() == ["Camera", "Cube", "Light"]


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        (("set_color", {"object_name": "Light", "color": "red"}), "set_color failed(.|\n)*no object.*'Light'"),
        (script("tools.create_object('CONE')\nbpy.data.objects['Light'].name = 'Lamp'"), "Lamp'(.|\n)*KeyError"),
    ],
    ids=["tool", "script"],
)
def test_a_failing_step_is_rolled_back_and_stops_the_script_with_its_cause(run, failing, cause):
    source = exported(create("TORUS"), failing, create("PLANE"))
    start_again()
    bpy.data.objects.remove(bpy.data.objects["Light"])
    with pytest.raises(AxiomError, match=cause):
        run(source)
    assert names() == ["Camera", "Cube", "Torus"]


@pytest.mark.parametrize("in_script", [False, True])
def test_a_new_file_is_written_and_none_is_overwritten(run, tmp_path, capsys, in_script):
    path = tmp_path / "copy.blend"
    saving = batch(create("CONE"), ("save_file", {"path": str(path)}))
    if in_script:
        saving = script(f"tools.create_object('CONE')\ntools.save_file({str(path)!r})")
    source = exported(saving, create("TORUS"), folder=tmp_path)
    path.write_text("the artist's")
    start_again()
    run(source)
    assert (path.read_text(), "save_file is left out" in capsys.readouterr().out) == ("the artist's", True)
    assert names() == ["Camera", "Cone", "Cube", "Light", "Torus"]
    path.unlink()
    run(source)
    assert path.stat().st_size > 10_000


def test_a_script_with_a_rebuild_makes_the_build_first(run):
    source = exported(script(CHAIR), ("edit_build", {"object_name": "Seat", "values": {"SEAT_HEIGHT": 0.9}}))
    start_again()
    run(source)
    assert (top_of("Seat"), "\nSIDES = 8\n" in source) == (0.94, True)


def test_every_tool_has_a_call_here_or_is_left_out():
    listed = [*tomllib.loads(CALLS), *LEFT_OUT, *CALLED_ELSEWHERE, "edit_build"]
    assert sorted(listed) == sorted(tool["name"] for tool in catalog())


@pytest.mark.full
def test_the_script_builds_the_same_scene(run, tmp_path, capsys):
    write_files(tmp_path / "model", model_files())
    (tmp_path / "model.zip").write_bytes(zipped(model_files()))
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n" + b"\x80" * 8)
    calls = tomllib.loads(CALLS.replace("FILES", tmp_path.as_posix()))
    first, others = ("run_batch", calls.pop("run_batch")), list(calls.items())
    # To save time the calls are one batch, and those after save_file, which leave the scene alone, run only once.
    end = list(calls).index("save_file") + 1
    source = exported(first, batch(*others[:end]), folder=tmp_path)
    source += "\n".join(source_of(tool, arguments) for tool, arguments in others[end:])
    built = described()
    saved_at = (tmp_path / "copy.blend").stat().st_mtime_ns

    start_again()
    run(source)
    assert described() == built
    assert sorted(path.name for path in (tmp_path / "made").iterdir()) == ["cube.stl", "layers.exr", "still.png"]
    assert "save_file is left out" in capsys.readouterr().out
    assert (tmp_path / "copy.blend").stat().st_mtime_ns == saved_at
    assert "# save_lesson is left out" in source


def test_a_script_that_names_a_project_runs_and_runs_again(run, tmp_path):
    source = exported(
        ("create_generation_project", {"project_dir": str(tmp_path / "project")}),
        ("import_file", {"path": str(write_files(tmp_path, model_files()) / "scene.gltf")}),
        folder=tmp_path,
    )
    count = len(bpy.data.objects)
    start_again()
    run(source)
    run(source)
    assert len(bpy.data.objects) == count + 1
    assert "# create_generation_project is left out" in source


RUN_SCRIPT = """
window = bpy.data.window_managers[0].windows[0]
area = next(area for area in window.screen.areas if area.type in ("PROPERTIES", "TEXT_EDITOR"))
area.type = "TEXT_EDITOR"
area.spaces.active.text = bpy.data.texts.load({path!r})
result = area.x + area.width // 2, area.y + area.height // 2
"""


@pytest.mark.window
@pytest.mark.downloads
@pytest.mark.full
def test_run_script_in_the_text_editor_finds_the_extension_and_survives_a_rollback(scene, tmp_path, first_window):
    view = script(ADD.format("bpy.context.area.type"))
    source = exported(
        create("CONE", color="red"), view, script(LOOP.replace("300", "3")), ("set_origin", {"object_names": ["Cone"]})
    )
    (path := tmp_path / "exported.py").write_text(source + "tools.set_color('Nothing', 'red')\n", encoding="utf-8")
    log = tmp_path / "home/logs/audit.jsonl"
    with Window(tmp_path, like=first_window) as window:
        x, y = window.do(RUN_SCRIPT.format(path=str(path)))
        window.point_at(x, window.size[1] - y)
        window.xdotool("key", "alt+p")
        wait_until(lambda: log.exists() and '"rolled_back": true' in log.read_text(), 60, window.log.read_text)
        assert window.names() == names()
