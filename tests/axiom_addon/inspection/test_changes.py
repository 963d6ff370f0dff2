import bpy
import pytest
from support.steps import run

SET_UP = """
cube = bpy.data.objects['Cube']
cube.modifiers.new('Bevel', 'BEVEL')
cube.constraints.new('LIMIT_SCALE')
cube.vertex_groups.new(name='G').add([0], 1, 'REPLACE')
cube.shape_key_add(name='Basis')
bpy.data.objects['Light'].keyframe_insert('hide_render', frame=1)
group = bpy.data.node_groups.new('Nodes', 'GeometryNodeTree')
group.interface.new_socket('Amount', socket_type='NodeSocketFloat')
cube.modifiers.new('Nodes', 'NODES').node_group = group
bpy.ops.object.armature_add()
bpy.ops.curve.primitive_bezier_circle_add()
bpy.ops.object.select_all(action='DESELECT')
"""
NAMES = "D = bpy.data; cube = D.objects['Cube']; tree = D.materials['Material'].node_tree\n"
SET_INPUT = """
modifier = cube.modifiers['Nodes']
if hasattr(modifier, 'properties'): modifier.properties.inputs.Socket_0.value = 2
else: modifier['Socket_0'] = 2.0
"""

MODIFIED = [
    ("cube.location.x = 1", "Cube", "location"),
    ("cube.rotation_euler.z = 1", "Cube", "rotation"),
    ("cube.delta_scale.z = 2", "Cube", "delta_scale"),
    ("cube.name = 'Box'", "Box", "name"),
    ("cube.parent = D.objects['Camera']", "Cube", "parent"),
    ("cube.hide_set(True)", "Cube", "visibility"),
    ("cube.hide_render = True", "Cube", "visibility"),
    ("cube.color = (1, 0, 0, 1)", "Cube", "color"),
    ("cube['note'] = {'a': [1]}", "Cube", "custom properties"),
    ("cube.data.vertices[3].co.z += 0.001", "Cube", "geometry"),
    ("cube.data.flip_normals()", "Cube", "geometry"),
    ("cube.data.polygons[0].use_smooth = True", "Cube", "geometry"),
    ("cube.data.uv_layers[0].data[0].uv.x = 0.123", "Cube", "geometry"),
    ("cube.vertex_groups[0].add([0], 0.5, 'REPLACE')", "Cube", "weights"),
    ("cube.modifiers['Bevel'].segments = 3", "Cube", "modifiers"),
    (SET_INPUT, "Cube", "modifiers"),
    ("cube.constraints[0].influence = 0.5", "Cube", "constraints"),
    ("cube.material_slots[0].link = 'OBJECT'", "Cube", "materials"),
    ("cube.data.polygons[5].hide = True", "Cube", "geometry"),
    ("cube.data.materials[0] = None", "Cube", "materials"),
    ("bpy.context.scene.collection.objects.link(cube)", "Cube", "collections"),
    ("D.shape_keys[0].key_blocks[0].data[0].co.x = 3", "Key: Key", "key_blocks"),
    ("D.lights[0].energy = 1", "Light", "energy"),
    ("D.curves[0].splines[0].bezier_points[0].co.z = 1", "BézierCircle", "splines"),
    ("D.objects['Armature'].pose.bones[0].location.x = 1", "Armature", "pose"),
    ("tree.nodes['Principled BSDF'].inputs['Roughness'].default_value = 0.1", "Material: Material", "nodes"),
    ("tree.links.clear()", "Material: Material", "nodes"),
    ("D.node_groups[0].nodes.new('GeometryNodeMeshCube')", "Node Tree: Nodes", "nodes"),
    ("D.objects['Light'].keyframe_insert('hide_render', frame=9)", "Action: LightAction", None),
    ("bpy.context.scene.render.resolution_x = 10", "Scene: Scene", "render"),
    ("bpy.context.scene.cycles.samples = 7", "Scene: Scene", "cycles"),
    ("bpy.context.view_layer.layer_collection.children[0].holdout = True", "Scene: Scene", "view_layers"),
    ("cube.select_set(True)", "Selection", "selection"),
]


@pytest.mark.parametrize("crowded", [False, True])
@pytest.mark.parametrize(("code", "subject", "aspect"), MODIFIED)
@pytest.mark.full(keep_one_in=2)
def test_it_is_listed_as_modified(scene, code, subject, aspect, crowded):
    exec(SET_UP)
    for _ in range(600 * crowded):
        bpy.data.objects.new("Extra", bpy.data.meshes.new("Extra"))
    changes = run(NAMES + code, recovery_limit_mb=0)["changes"]
    assert (changes["added"], changes["removed"], changes["modified"]) == ([], [], [subject])
    assert aspect is None or aspect in changes["details"][subject]


def test_additions_and_removals_name_objects_and_not_their_meshes(scene):
    code = "bpy.data.objects.remove(bpy.data.objects['Cube']); tools.create_object('CUBE', 'Cube', color='red')"
    assert run(code)["changes"] == {
        "added": ["Cube", "Material: Cube"],
        "removed": ["Cube"],
        "modified": [],
        "types": {"Cube": "MESH"},
    }


def test_a_long_list_is_cut_and_says_so(scene):
    changes = run("for _ in range(250): tools.create_object('EMPTY')")["changes"]
    assert (len(changes["added"]), changes["omitted"]) == (200, {"added": 50})


def test_nan_is_not_a_change_for_ever(scene):
    bpy.data.meshes["Cube"].vertices[0].co.x = bpy.data.objects["Cube"].location.x = float("nan")
    assert run("bpy.context.view_layer.update()")["audit"]["undo_step"] is None


def test_reading_the_groups_of_vertices_changes_nothing(scene):
    report = run("result = sum(len(vertex.groups) for vertex in bpy.data.meshes['Cube'].vertices)")
    assert (report["result"], report["changes"]["modified"]) == (0, [])
