"""Steps that remove a datablock and make another in its place, which often gets the same memory address."""

import bpy
import pytest
from support.fingerprint import fingerprint
from support.steps import redo, run, undo

ROUNDS = 6
# Makes datablocks until one has the address of the removed one, since that is the allocator's choice.
REPLACE = """
address = old.as_pointer()
kind.remove(old)
made = [make()]
while made[-1].as_pointer() != address and len(made) < 200:
    made.append(make())
new = made.pop()
for spare in made:
    kind.remove(spare)
"""
SCRIPTS = {
    "material": f"""
mesh, kind = bpy.data.meshes['Cube'], bpy.data.materials
old, make = mesh.materials[0], lambda: kind.new(old_name + 'x')
old_name = old.name
{REPLACE}
mesh.materials[0] = new""",
    "object": f"""
collection, kind = bpy.data.collections[0], bpy.data.objects
old, make = collection.objects[-1], lambda: kind.new(old_name + 'x', None)
old_name = old.name
{REPLACE}
collection.objects.link(new)""",
    "parent": f"""
child, kind = bpy.data.objects['Cube'], bpy.data.objects
old, make = child.parent or kind['Light'], lambda: kind.new(old_name + 'x', None)
old_name = old.name
{REPLACE}
child.parent = new""",
    "world": f"""
scene, kind = bpy.context.scene, bpy.data.worlds
old, make = scene.world, lambda: kind.new(old_name + 'x')
old_name = old.name
{REPLACE}
scene.world = new""",
}


def custom_properties():
    """Without those that Cycles makes when they are first read."""
    return {key for item in bpy.data.user_map() for key, _ in item.items() if not key.startswith("cycles")}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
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
