"""Every tool either runs in an exported script, or is left out of it with a comment."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import bpy
from axiom.axiom_addon.tools import catalog
from axiom.transcript.entries import Exchange
from axiom.transcript.exports import LEFT_OUT, as_script
from support.asset_files import model_files, write_files, zipped
from support.fingerprint import fingerprint
from support.steps import call

CALLS = Path(__file__).with_name("exported_calls.toml").read_text(encoding="utf-8")
# As in a Blender that has neither Axiom nor the worker's packages.
RUNNER = """
import bpy, os, runpy, sys
sys.modules.update(dict.fromkeys(["axiom", "httpx2", "PIL", "yaml"]))
for _ in range(int(sys.argv[2])):
    runpy.run_path(sys.argv[1])
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1] + ".blend")
sys.stdout.flush()
os._exit(0)
"""


def step(exchange, folder, tool, arguments):
    report = call(tool, named_paths=[folder], **arguments)
    assert report["status"] == "ok", f"{tool}: {report['hints']} {report['traceback']}"
    exchange.add({"type": "step", "tool": tool, "args": arguments, **report})


def run_exported(exchange, folder, times=1):
    """Opens the scene that it builds, and returns what it printed."""
    (script := folder / "exported.py").write_text(as_script([exchange]), encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", RUNNER, script, str(times)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    bpy.ops.wm.open_mainfile(filepath=f"{script}.blend")
    return done.stdout


def described():
    """Without addresses in memory, or the order of new vertices and faces, which differ from run to run."""
    found = fingerprint()
    for name in (name for name in found if name.startswith("mesh ")):
        vertices, faces, materials = found[name]
        found[name] = (sorted(vertices), sorted((len(corners), *rest) for corners, *rest in faces), materials)
    return {name: re.sub(r"0x[0-9a-f]+", "", str(entry)) for name, entry in found.items()}


def test_every_tool_has_a_call_here_or_is_left_out():
    assert sorted([*tomllib.loads(CALLS), *LEFT_OUT]) == sorted(tool["name"] for tool in catalog())


def test_the_script_builds_the_same_scene(scene, tmp_path):
    write_files(tmp_path / "model", model_files())
    (tmp_path / "model.zip").write_bytes(zipped(model_files()))
    (tmp_path / "sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n" + b"\x80" * 8)
    exchange = Exchange("everything")
    effects = {tool["name"]: tool["effect"] for tool in catalog()}
    for number, (tool, arguments) in enumerate(tomllib.loads(CALLS.replace("FILES", tmp_path.as_posix())).items()):
        if effects[tool] in ("reads", "writes"):  # These are exported only as a part of a step that changes something.
            move = {"tool": "transform_object", "args": {"object_name": "Light", "location": [4, 1, 9 + number]}}
            tool, arguments = "run_batch", {"steps": [move, {"tool": tool, "args": arguments}]}
        step(exchange, tmp_path, tool, arguments)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "built.blend"))
    bpy.ops.wm.revert_mainfile()
    built = described()
    shutil.rmtree(tmp_path / "made")
    saved_at = (tmp_path / "copy.blend").stat().st_mtime_ns

    printed = run_exported(exchange, tmp_path)
    assert described() == built
    assert sorted(path.name for path in (tmp_path / "made").iterdir()) == ["cube.stl", "layers.exr", "still.png"]
    assert ("save_file is left out" in printed, (tmp_path / "copy.blend").stat().st_mtime_ns) == (True, saved_at)
    assert "# save_lesson is left out" in as_script([exchange])


def test_a_script_that_names_a_project_runs_and_runs_again(scene, tmp_path):
    exchange = Exchange("a project")
    step(exchange, tmp_path, "create_generation_project", {"project_dir": str(tmp_path / "project")})
    step(exchange, tmp_path, "import_file", {"path": str(write_files(tmp_path, model_files()) / "scene.gltf")})
    count = len(bpy.data.objects)
    run_exported(exchange, tmp_path, times=2)
    assert len(bpy.data.objects) == count + 1
    assert "# create_generation_project is left out" in as_script([exchange])
