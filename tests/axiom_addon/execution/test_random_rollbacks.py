import random

import bpy
import pytest
from support import random_scripts
from support.fingerprint import fingerprint
from support.steps import redo, run


# With 4 modes and 5 undo settings, that is 40 scripts, or 500.
@pytest.mark.parametrize("scripts", [2, pytest.param(25, marks=pytest.mark.full)])
@pytest.mark.parametrize(("global_undo", "undo_steps"), random_scripts.UNDO_SETTINGS)
@pytest.mark.parametrize("mode", random_scripts.MODES)
def test_a_failed_script_leaves_the_scene_as_it_was(scene, mode, global_undo, undo_steps, scripts):
    seeded = random.Random(f"{mode} {global_undo} {undo_steps}")
    preferences = bpy.context.preferences.edit
    bpy.ops.ed.undo_push(message="Original")
    preferences.use_global_undo, preferences.undo_steps = global_undo, undo_steps
    random_scripts.furnish()
    random_scripts.enter(mode)
    for _ in range(scripts):
        if seeded.random() < 0.7:
            random_scripts.user_edits(seeded)
            if seeded.random() < 0.5 and mode != "SCULPT":
                bpy.ops.ed.undo_push(message="User's edit")
        before, script = fingerprint(), random_scripts.failing_script(seeded)

        report = run(script, timeout=0.3, recovery_limit_mb=0)

        assert fingerprint() == before, script
        assert report["status"] != "ok"
        assert report["rolled_back"], (script, report)
        assert not redo()
        assert (preferences.use_global_undo, preferences.undo_steps) == (global_undo, undo_steps)
