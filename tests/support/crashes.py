"""Kills a Blender that is running a project, again and again. Run as a program, it is that Blender."""

import os
import subprocess
import sys
import time
from pathlib import Path

import bpy

from support.steps import call, succeed


def stages(count):
    """Stages for a project. The scene would show if one ran twice, or not at all."""
    kinds = (
        lambda n: ("create_object", {"type": "CUBE", "name": "Block", "location": [3 * n, 4, 0]}),
        lambda n: ("transform_object", {"object_name": "Cube", "location": [0, -0.1, 0], "relative": True}),
        lambda n: ("add_modifier", {"object_name": "Cube", "type": "SMOOTH"}),
        lambda n: ("get_object", {"object_name": "Cube"}),
        lambda n: ("create_material", {"name": f"Paint {n}", "object_name": "Cube", "color": "red"}),
        lambda n: ("add_micro_surface_detail", {"object_name": "Cube"}),
    )
    made = (kinds[n % len(kinds)](n) for n in range(count))
    return [{"id": f"s{n}", "op": op, "params": params} for n, (op, params) in enumerate(made)]


def run_and_kill(folder, seconds, *, opens_latest):
    """Runs the project in another Blender, and kills that. Returns whether the project was still running."""
    command = [sys.executable, "-m", "support.crashes", str(folder), "open" if opens_latest else "confirm"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        assert "ready\n" in child.stdout
        time.sleep(seconds)
        child.kill()
        return "finished" not in child.stdout.read()


def resume(folder, *, opens_latest, on_ready=lambda: None):
    """Runs the rest of a project as a user would after a crash: in the project's file, or in a new Blender's scene."""
    if opens_latest:
        bpy.ops.wm.open_mainfile(filepath=f"{folder}/checkpoints/latest.blend")
    terms = {"project_dir": str(folder), "named_paths": [folder]}
    waiting = succeed("open_generation_project", **terms).get("next_stage", {})
    retried = [waiting["id"]] if waiting.get("state") == "interrupted" else []
    on_ready()
    return call("run_generation_project", retry_stage_ids=retried, confirm_scene=not opens_latest, **terms)


if __name__ == "__main__":
    report = resume(sys.argv[1], opens_latest=sys.argv[2] == "open", on_ready=lambda: print("ready", flush=True))
    print("finished", report["status"], flush=True)
    os._exit(0)
