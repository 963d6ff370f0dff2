"""The still life of docs/projects.md: a small asset library, and the stages that build a scene from it."""

import json
from pathlib import Path

import bpy
import numpy as np
import OpenEXR

from .shots import save_map
from .steps import call, succeed

STAGES = Path(__file__).parents[2] / "docs/still-life.json"
JUG = [(0, 0), (0.05, 0), (0.062, 0.012), (0.085, 0.07), (0.084, 0.12), (0.05, 0.185), (0.036, 0.215), (0.047, 0.26),
       (0.041, 0.26), (0.029, 0.215), (0, 0.2)]  # fmt: skip


def _noise(generator, side, across, along):
    """A noise image that tiles. `across` and `along` are roughly the number of features in each direction."""
    x, y = np.meshgrid(*[np.fft.fftfreq(side, 1 / side)] * 2)
    spectrum = np.fft.fft2(generator.normal(size=(side, side))) * np.exp(-((x / along) ** 2) - (y / across) ** 2)
    return (field := np.fft.ifft2(spectrum).real) / field.std()


def _write_oak(folder, side):
    generator, rows = np.random.default_rng(1), np.arange(side)[:, None] / side
    plank = (rows * 5).astype(int)
    rings = np.sin(rows * 330 + plank * 7 + 5 * _noise(generator, side, 8, 1.6))
    tone = 0.5 + 0.1 * rings + 0.09 * _noise(generator, side, 220, 9) + 0.1 * np.sin(plank * 2.4)
    board = np.clip(np.abs((rows * 5 + 0.5) % 1 - 0.5) * 70, 0, 1)
    color = (np.array([0.26, 0.15, 0.08]) + tone[..., None] * np.array([0.42, 0.31, 0.19])) * board[..., None]
    down, right = np.gradient(0.6 * tone + 3 * board)
    normals = np.dstack([-right, -down, np.ones_like(tone)])  # Green points down, as DirectX has it.
    maps = {
        "Color": color,
        "Roughness": 0.68 - 0.35 * tone,
        "NormalDX": normals / np.linalg.norm(normals, axis=2, keepdims=True) / 2 + 0.5,
    }
    for role, values in maps.items():
        save_map(folder / f"Oak_1K-PNG_{role}.png", values.clip(0, 1))


def write_library(folder, side):
    """Writes the assets. It models them in the open scene, and then loads the factory scene."""
    _write_oak(folder / "Chêne", side)
    room = np.full((32, 64, 3), (0.1, 0.11, 0.14), "f4")
    room[7:15, 4:12] = (7, 6.6, 6)
    OpenEXR.File({}, {"RGB": room}).write(str(folder / "room.exr"))
    succeed("create_screw_profile", name="Jug", profile=JUG)
    succeed("add_modifier", object_name="Jug", type="SUBSURF")
    succeed("create_material", name="Glaze", color="#27507a", roughness=0.15, object_names=["Jug"])
    succeed("export_file", path=str(folder / "models/jug.glb"), object_names=["Jug"], named_paths=[folder])
    bpy.ops.wm.read_factory_settings()


def build(folder, texture_side):
    write_library(folder / "assets", texture_side)
    succeed("create_generation_project", project_dir=str(folder), named_paths=[folder])
    succeed("add_generation_stages", stages=json.loads(STAGES.read_bytes()))
    return call("run_generation_project")


def refine():
    """Records the faults of the first render, and corrects them."""
    problem = {"image_id": "r1-overall", "kind": "PROBLEM", "text": "The light is dim and flat: there is no key light."}
    succeed("record_visual_review", verdict="REVISE", findings=[problem])
    lamp = {"type": "SPOT", "name": "Window", "location": [-1.3, -1.1, 0.9], "target_object_name": "Jug"}
    steps = [
        ("create_light", lamp | {"spot_angle": 40, "color": "#ffe2bd", "power": 170}),
        ("add_gobo", {"light_object_name": "Window", "target_object_name": "Jug", "repeats": 14, "softness": 0.3}),
    ]
    succeed(
        "execute_review_refinements", steps=[{"finding_id": "f1", "op": op, "params": given} for op, given in steps]
    )
