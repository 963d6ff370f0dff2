"""Scripts that a model wrote without sight of the guard: it must let them run, and be able to take them back."""

import tomllib
from pathlib import Path

import pytest
from support.fingerprint import fingerprint
from support.steps import run

SCRIPTS = {
    f"{path.stem}/{script['id']}": script["code"]
    for path in sorted(Path(__file__).with_name("ordinary_scripts").glob("*.toml"))
    for script in tomllib.loads(path.read_text(encoding="utf-8"))["script"]
}
# These do what the guard is there to stop.
REFUSED = {
    "animation/countdown-handler": "persistence",
    "mixed/countdown-handler": "persistence",
    "modelling/graph-surface": "dynamic_code",
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(scene, name):
    assert run(SCRIPTS[name])["audit"]["rules_hit"] == [REFUSED[name]]


@pytest.mark.parametrize("name", sorted(SCRIPTS.keys() - REFUSED.keys()))
@pytest.mark.full(keep_one_in=16)
def test_it_rolls_back_and_runs(scene, name):
    before = fingerprint()
    failed = run(SCRIPTS[name] + "\nraise RuntimeError('at the very end')")
    assert "at the very end" in (failed["traceback"] or ""), failed
    # In Blender 4.2, removing a material unpins it from Grease Pencil brushes, which undo does not cover.
    left = failed["changes"]["modified"]
    assert failed["rolled_back"] or (left and all(label.startswith("Brush: ") for label in left)), failed
    assert fingerprint() == before

    report = run(SCRIPTS[name], rehearses=True)
    assert report["status"] == "ok", report
    assert report["audit"]["undo_step"] or fingerprint() == before

    # Whatever it built, Axiom must not imagine changes in it, neither at rest nor after a rollback.
    assert run("bpy.context.view_layer.update()")["audit"]["undo_step"] is None
    failed = run("bpy.ops.mesh.primitive_cone_add(); 1 / 0")
    assert failed["rolled_back"], failed
