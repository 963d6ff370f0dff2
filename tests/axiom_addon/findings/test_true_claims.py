"""What a finding says of a modifier, a slot, a file or a script must be true of what Blender evaluates."""

import bpy
import pytest
from support.steps import run, succeed

pytestmark = pytest.mark.usefixtures("scene")

KINDS = bpy.types.ObjectModifiers.bl_rna.functions["new"].parameters["type"].enum_items_static.keys()
SLOW = ("FLUID", "OCEAN", "DYNAMIC_PAINT", "SURFACE", "CLOTH", "SOFT_BODY", "COLLISION")


def messages(code):
    return [problem["message"] for problem in succeed("find_problems", code=code, limit=100)["problems"]]


def geometry(item):
    result = item.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh = result.to_mesh()
    found = len(mesh.polygons), sorted(tuple(round(part, 4) for part in vertex.co) for vertex in mesh.vertices)
    result.to_mesh_clear()
    return found


def has_effect(item):
    with_it = geometry(item)
    item.modifiers["Tried"].show_viewport = False
    return geometry(item) != with_it


def called_idle():
    found = succeed("find_problems", code="inactive_modifier", limit=100)["problems"]
    return [bpy.data.objects[problem["subject"]] for problem in found if '"Tried"' in problem["message"]]


def new_object(name, data):
    item = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def cube(name="Box", location=(0, 0, 0)):
    item = new_object(name, bpy.data.meshes["Cube"].copy())
    item.location = location
    return item


def tried(item, kind, **settings):
    modifier = item.modifiers.new("Tried", kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    return modifier


@pytest.mark.parametrize("group", ["missing", "empty", "empty beside a full one"])
def test_a_modifier_is_called_idle_for_its_vertex_group_only_if_it_is(group):
    target, lattice = cube("Target", (0.5, 0, 0)), new_object("Cage", bpy.data.lattices.new("Cage"))
    lattice.data.points[0].co_deform.z = -3
    bpy.ops.curve.primitive_bezier_circle_add()
    curve = bpy.context.object
    bpy.ops.object.armature_add()
    (rig := bpy.context.object).pose.bones[0].location.x = 1
    rig.data.bones[0].envelope_distance = 9
    settings = {
        "ARMATURE": {"object": rig, "use_bone_envelopes": True},
        "BEVEL": {"limit_method": "VGROUP"},
        "CAST": {"cast_type": "CYLINDER", "size": 3, "use_radius_as_size": False},
        "CURVE": {"object": curve},
        "HOOK": {"object": target},
        "LATTICE": {"object": lattice},
        "SHRINKWRAP": {"target": target},
        "WARP": {"object_from": rig, "object_to": target, "falloff_type": "NONE"},
    }
    for kind in (kind for kind in KINDS if kind not in SLOW and not kind.startswith(("GREASE", "LINEART"))):
        item = cube(kind)
        if not hasattr(modifier := tried(item, kind, **settings.get(kind, {})), "vertex_group"):
            bpy.data.objects.remove(item)
            continue
        modifier.vertex_group = item.vertex_groups.new(name="Group").name
        if group == "missing":
            item.vertex_groups.clear()
        elif group != "empty":
            item.vertex_groups.new(name="Full").add(range(8), 1, "REPLACE")
    target.location.z = 0.5
    idle = called_idle()
    assert [item.name for item in idle if has_effect(item)] == []
    assert ("DISPLACE" in [item.name for item in idle]) == (group != "missing")


@pytest.mark.parametrize("data", ["mesh", "text"])
def test_a_modifier_is_called_idle_for_its_settings_only_if_it_is(data):
    settings = {
        "ARRAY": {"count": 1},
        "BEVEL": {"width": 0},
        "DECIMATE": {"ratio": 1},
        "MIRROR": {"use_axis": (False,) * 3},
        "SIMPLE_DEFORM": {"angle": 0},
        "SMOOTH": {"iterations": 0},
        "SOLIDIFY": {"thickness": 0},
        "SUBSURF": {"levels": 0, "render_levels": 0},
    }
    for kind, values in settings.items():
        tried(cube(kind) if data == "mesh" else new_object(kind, bpy.data.curves.new(kind, "FONT")), kind, **values)
    idle = called_idle()
    assert {item.name for item in idle} == settings.keys() - {"SOLIDIFY"}
    assert not any(map(has_effect, idle))


def test_a_cutter_that_seems_to_miss():
    cutter = cube("Cutter", (10, 0, 0))
    cutter.scale = (2, 2, 2)
    tried(cube("Missed"), "BOOLEAN", object=cutter)
    tried(emptied := cube("Emptied"), "BOOLEAN", object=cutter, operation="INTERSECT")
    (row := cube("Row")).modifiers.new("Row", "ARRAY").relative_offset_displace.x = 5
    tried(row, "BOOLEAN", object=cutter)
    assert [(item.name, has_effect(item)) for item in called_idle()] == [("Missed", False)]
    assert (has_effect(emptied), has_effect(row)) == (True, True)


def test_a_group_that_a_mirror_fills_is_not_empty():
    item = cube()
    item.vertex_groups.new(name="Arm.L").add(range(8), 1, "REPLACE")
    item.modifiers.new("Mirror", "MIRROR")
    tried(item, "DISPLACE", vertex_group=item.vertex_groups.new(name="Arm.R").name)
    assert (called_idle(), has_effect(item)) == ([], True)


def test_slots_are_read_in_edit_mode_too():
    mesh = bpy.data.meshes["Cube"]
    for name in ("Used", "Spare"):
        mesh.materials.append(bpy.data.materials.new(name))
    mesh.polygons[0].material_index = 1
    bpy.ops.object.mode_set(mode="EDIT")
    assert [message.split()[0] for message in messages("unused_material")] == ['"Spare"']


def image_at(path):
    image = bpy.data.images.new("Picture", 1, 1)
    image.source, image.filepath = "FILE", str(path)
    return image


def test_a_missing_image_renders_pink_only_if_a_shader_uses_it(tmp_path):
    image = image_at(tmp_path / "gone.png")
    image.use_fake_user = True
    tree = bpy.data.materials["Material"].node_tree
    (node := tree.nodes.new("ShaderNodeTexImage")).image = image
    assert messages("missing_file") == []
    reference = new_object("Reference", None)
    reference.empty_display_type, reference.data = "IMAGE", image
    assert ["cannot be loaded" in message for message in messages("missing_file")] == [True]
    tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    assert ["renders pink" in message for message in messages("missing_file")] == [True]


def test_a_path_from_windows_is_found(tmp_path):
    saved = bpy.data.images.new("Saved", 1, 1)
    saved.save(filepath=str(tmp_path / "wood.png"))
    reference = new_object("Reference", None)
    reference.empty_display_type, reference.data = "IMAGE", image_at(f"{tmp_path}\\wood.png")
    assert (tuple(reference.data.size), messages("missing_file")) == ((1, 1), [])


READING = [
    "scene.frame_set(9); x = cube.matrix_world.copy(); scene.frame_set(1)",
    "scene.frame_current = 9; scene.frame_current = 1",
    "e = cube.evaluated_get(bpy.context.evaluated_depsgraph_get()); m = e.to_mesh(); m.transform(e.matrix_world)",
    "bm = bmesh.new(); bm.from_mesh(cube.data); bm.transform(cube.matrix_world)\nfor v in bm.verts: v.co.z = 0",
    "def names(items, found):\n    for o in items: found.append(o.name); found[0] = 1\nnames(scene.objects, list())",
    "counts = collections.defaultdict(int)\nfor o in scene.objects: counts[o.type] += 1",
    "rows = [dict(o=o) for o in scene.objects]\nfor row in rows: row['n'] = 1\nrows.remove(rows[0])",
    "p = cube.location.copy(); p.z = 0; p += p; q = cube.matrix_world @ p; q.x = 1",
    "class Box:\n    def __init__(self): self.size = 1\nbox = Box(); box.size = 2",
    "m = bpy.data.meshes.new_from_object(cube); bpy.data.meshes.remove(m)",
    "was = cube.hide_render; cube.hide_render = True; cube.hide_render = was",
    "a = cube.animation_data\nif a: old = a.action; a.action = None; a.action = old; a.action_slot = old.slots[0]",
    "left = bpy.context.visible_objects\nwhile left: left.pop()",
    "tools.get_object('Cube'); bpy.ops.object.delete.poll()",
]
WRITING = [
    "cube.location.x = 0",
    "cube.location[0] = 0",
    "place = cube.location; place *= 2",
    "for o in scene.objects:\n    if o.name == 'cube': o['tag'] = 1",
    "for o in [o for o in scene.objects if o.name == 'cube']: bpy.data.objects.remove(o)",
    "def hide(o): o.hide_render = False\nhide(cube)",
    "for o in list(scene.objects) + [cube]: o.hide_render = False",
    "setattr(cube, 'hide_render', False)",
    "if not cube.data.materials: cube.data.materials.append(None)",
    "if cube.type == 'mesh': cube.modifiers.new('Bevel', 'BEVEL')",
    "bm = bmesh.new(); bm.from_mesh(cube.data)\nif not bm.verts: bm.to_mesh(cube.data)",
    "bpy.ops.object.location_clear()",
    "tools.set_property('hide_render', False, 'Cube')",
]


@pytest.mark.parametrize("code", [*READING, *WRITING])
def test_nothing_changed_is_said_only_of_a_script_that_set_out_to_write(code):
    start = "import bmesh, collections\nscene, cube = bpy.context.scene, bpy.data.objects['Cube']"
    report = run(f"{start}\n{code}\nprint('Done')")
    assert (report["status"], report["changes"]["modified"]) == ("ok", []), report
    assert [finding["code"] for finding in report["findings"]] == ["nothing_changed"] * (code in WRITING)
