"""The judges of real work, against solutions in plain bpy that never pass through Axiom."""

import tomllib
from pathlib import Path

import bmesh
import bpy
import pytest
from axiom.axiom_addon.evaluation.task import all_tasks
from axiom.axiom_addon.evaluation.wordings import own_wordings
from mathutils import Matrix

SOLUTIONS = tomllib.loads(Path(__file__).with_name("real_work.toml").read_text(encoding="utf-8"))
TASKS = {name: task for name, task in all_tasks().items() if task.group == "real_work"}


def curves(name):
    action = bpy.data.actions[name]
    bags = [bag for layer in getattr(action, "layers", ()) for bag in layer.strips[0].channelbags]
    return bags[0].fcurves if bags else action.fcurves


def retime(name, factor, delay=0, only=""):
    for key in (key for curve in curves(name) if only in curve.data_path for key in curve.keyframe_points):
        for point in (key.co, key.handle_left, key.handle_right):
            point.x = 1 + (point.x - 1) * factor + delay


def play(owner, action):
    (data := owner.animation_data_create()).action = action
    if hasattr(data, "action_slot"):
        data.action_slot = action.slots[0]


def colored(color):
    material = bpy.data.materials.new("Colour")
    material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = (*color, 1)
    return material


def give(name, label, value):
    modifier = bpy.data.objects[name].modifiers[0]
    identifier = modifier.node_group.interface.items_tree[label].identifier
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, identifier).value = value
    else:
        modifier[identifier] = value
    bpy.data.objects[name].update_tag()


def bookcase(location, height, boards):
    shape, item = bmesh.new(), bpy.data.objects.new("Bookcase", bpy.data.meshes.new("Bookcase"))
    sides = [((x, 0, height / 2), (0.02, 0.3, height)) for x in (-0.39, 0.39)]
    shelves = [((0, 0, 0.01 + (height - 0.02) * n / (boards - 1)), (0.76, 0.3, 0.02)) for n in range(boards)]
    for centre, size in sides + shelves:
        bmesh.ops.create_cube(shape, size=1, matrix=Matrix.LocRotScale(centre, None, size))
    shape.to_mesh(item.data)
    item.location = location
    bpy.context.scene.collection.objects.link(item)
    return item


def verdict_after(task, folder, scripts=(), answer="", damage=""):
    start = task.prepare(folder)
    names = globals() | {"data": bpy.data, "ob": bpy.data.objects, "scene": bpy.context.scene}
    bpy.context.view_layer.update()
    for _, script in zip(task.turns(start, own_wordings()[task.name][0]), scripts, strict=False):
        exec(script.replace("{folder}", folder.as_posix()), names)
    exec(damage, names)
    return task.verdict(start, answer, folder)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.full(keep_one_in=9)
def test_a_judge_tells_right_from_untouched_from_nearly_right_and_from_damaged(scene, task, tmp_path_factory):
    def judged(old="", new="", damage=""):
        parts = [text.replace(old, new) for text in (solution.get("answer", ""), *scripts)]
        return verdict_after(task, tmp_path_factory.mktemp("run"), parts[1:], parts[0], damage)

    solution = SOLUTIONS[task.name]
    scripts = script if isinstance(script := solution.get("script", ""), list) else [script]

    assert judged().fault == ""
    for verdict in (verdict_after(task, tmp_path_factory.mktemp("run")), *(judged(*m) for m in solution["misses"])):
        assert (bool(verdict.fault), verdict.changed_unasked, verdict.deleted_unasked) == (True, [], []), verdict
    damaged = judged(damage=solution["damage"])
    assert (solution["harms"] in damaged.changed_unasked + damaged.deleted_unasked, bool(damaged.fault)) == (True, True)


@pytest.mark.parametrize(
    "name", ["half_speed", "no_piano", "mend_the_fence_tree", "pink_label", "throw_out_the_unused"]
)
@pytest.mark.full(keep_one_in=5)
def test_an_undo_is_no_damage(scene, name, tmp_path):
    """A failed step is rolled back by undo, which reads every datablock anew."""
    start = TASKS[name].prepare(tmp_path)
    bpy.ops.ed.undo_push(message="Before")
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.materials, *bpy.data.actions])
    bpy.ops.ed.undo_push(message="After")
    bpy.ops.ed.undo()
    verdict = TASKS[name].verdict(start, "", tmp_path)
    assert (verdict.changed_unasked, verdict.deleted_unasked) == ([], [])
