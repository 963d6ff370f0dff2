import random

import bpy
import pytest
from axiom.axiom_addon.inspection.fingerprint import fingerprint as scene_key
from support.crashes import resume, run_and_kill, stages
from support.fingerprint import fingerprint
from support.steps import succeed

# About three stages, so that the kills fall all over the project.
LONGEST_LIFE_SECONDS = 0.12


def new_project(folder, stage_count):
    bpy.ops.wm.read_factory_settings()
    succeed("create_generation_project", project_dir=str(folder), seed=3, named_paths=[folder])
    succeed("add_generation_stages", stages=stages(stage_count))
    return folder


def finished_scene(folder):
    bpy.ops.wm.read_factory_settings()
    assert resume(folder, opens_latest=True)["result"]["finished"]
    bpy.ops.wm.open_mainfile(filepath=str(folder / "checkpoints/latest.blend"))
    return fingerprint(), scene_key()


@pytest.mark.parametrize(("stage_count", "wanted_kills"), [(12, 2), pytest.param(60, 50, marks=pytest.mark.full)])
def test_a_project_killed_at_random_moments_reaches_the_same_scene(tmp_path, stage_count, wanted_kills):
    uninterrupted = finished_scene(new_project(tmp_path / "whole", stage_count))
    chance, kills = random.Random(1), 0
    while kills < wanted_kills:
        folder, done = new_project(tmp_path / f"killed {kills}", stage_count), 0
        while kills < wanted_kills and done < stage_count:
            kills += run_and_kill(folder, chance.uniform(0, LONGEST_LIFE_SECONDS), opens_latest=chance.random() < 0.5)
            status = succeed("open_generation_project", project_dir=str(folder), named_paths=[folder])
            assert status["stages_done"] >= done
            assert status.get("next_stage", {}).get("state") in ("pending", "interrupted", None), status
            done = status["stages_done"]
        assert finished_scene(folder) == uninterrupted
