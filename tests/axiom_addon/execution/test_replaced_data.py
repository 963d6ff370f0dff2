"""Undo after steps that free datablocks, whose memory Blender then uses again."""

import bpy
import pytest
from support.fingerprint import fingerprint
from support.replacing_scripts import SCRIPTS
from support.steps import redo, run, undo

ROUNDS = 6


def custom_properties():
    """Without those that Cycles makes when they are first read."""
    return {key for item in bpy.data.user_map() for key, _ in item.items() if not key.startswith("cycles")}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
@pytest.mark.full(keep_one_in=2)
def test_a_rollback_brings_back_what_was_replaced(scene, script):
    for _ in range(ROUNDS):
        exec(script, {"bpy": bpy})  # As the artist's own script, which pushes no undo step.
        before = fingerprint()

        report = run(script + "\n1 / 0")

        assert report["rolled_back"]
        assert fingerprint() == before


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_undo_and_redo_bring_back_what_was_replaced(scene, script):
    properties, states = custom_properties(), [fingerprint()]
    for _ in range(ROUNDS):
        assert run(script)["status"] == "ok"
        states.append(fingerprint())

    for move, expected in [(undo, state) for state in states[-2::-1]] + [(redo, state) for state in states[1:]]:
        assert move()
        assert fingerprint() == expected
        assert custom_properties() == properties


def test_a_library_override_may_point_to_new_data(scene, tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {bpy.data.objects.new("Linked", None)})
    bpy.data.objects.remove(bpy.data.objects["Linked"])
    with bpy.data.libraries.load(path, link=True) as (_, loaded):
        loaded.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    loaded.objects[0].override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    script = "bpy.data.objects['Linked', None].constraints.new('COPY_SCALE').target = bpy.data.objects.new('Aim', None)"

    assert run(script)["status"] == "ok"
    assert undo()
    assert not bpy.data.objects["Linked", None].constraints
    assert redo()
    override = bpy.data.objects["Linked", None]
    assert override.constraints[0].target.name == "Aim"
    assert not custom_properties()
    assert not [change for change in override.override_library.properties if "axiom" in change.rna_path]


@pytest.mark.parametrize(
    ("script", "is_reloaded"),
    [
        ("bpy.data.objects.remove(bpy.data.objects['Light'])", True),
        ("bpy.ops.mesh.primitive_cone_add()", False),
        ("bpy.data.objects['Light'].location.x = 9", False),
    ],
)
def test_with_no_window_only_a_removal_makes_undo_reload_the_file(scene, script, is_reloaded):
    before, address = fingerprint(), bpy.data.objects["Camera"].as_pointer()

    assert run(script + "\n1 / 0")["rolled_back"]

    assert (bpy.data.objects["Camera"].as_pointer() != address) == is_reloaded
    assert fingerprint() == before
    assert bpy.context.preferences.edit.use_global_undo
