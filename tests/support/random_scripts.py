"""Scripts that change all sorts of things and then fail, and the situations that a user may be in."""

import bmesh
import bpy

PREAMBLE = """import bpy, bmesh
D, C = bpy.data, bpy.context
def some(kind=None):
    found = [o for o in C.view_layer.objects if o and kind in (None, o.type)]
    return found[{n} % len(found)]
"""
EDITS = [
    "bpy.ops.mesh.primitive_torus_add(location=({x}, 0, 0))",
    "tools.create_object('CONE', color='teal', location=({x}, 1, 0))",
    "tools.set_color(some('MESH').name, 'orange')",
    "some().location.z += {x}",
    "some().rotation_euler = ({x}, 0, 1)",
    "some().name = 'Renamed{n}'",
    "some().color = (0.1, 0.2, 0.3, 1)",
    "some().hide_render = True",
    "some().hide_set(True)",
    "some()['note'] = {n}",
    "D.objects.remove(some())",
    "bpy.ops.object.select_all(action='SELECT'); bpy.ops.object.delete()",
    "D.objects['Light'].parent = D.objects['Camera']",
    "some('MESH').data.vertices[0].co.x += {x}",
    "some('MESH').data.shade_smooth()",
    "some('MESH').data.clear_geometry()",
    "m = some('MESH').data; b = bmesh.new(); b.from_mesh(m); bmesh.ops.triangulate(b, faces=b.faces); b.to_mesh(m)",
    "some('MESH').modifiers.new('Bevel', 'BEVEL').width = 0.{n}",
    "some('MESH').vertex_groups.new(name='Group').add([0], 0.5, 'REPLACE')",
    "some().constraints.new('LIMIT_SCALE').influence = 0.5",
    "some().keyframe_insert('scale', frame={n})",
    "C.view_layer.objects.active = some('MESH'); bpy.ops.object.mode_set(mode='EDIT')",
    "bpy.ops.object.mode_set(mode='EDIT'); bpy.ops.mesh.select_all(action='SELECT'); bpy.ops.mesh.subdivide()",
    "bpy.ops.mesh.subdivide()",
    "D.objects['Rig'].pose.bones[0].location.y = {x}",
    "D.materials.new('Spare{n}')",
    "D.materials.remove(D.materials[0])",
    "D.materials['Material'].node_tree.nodes.clear()",
    "D.materials['Material'].node_tree.nodes.new('ShaderNodeTexNoise')",
    "D.lights[0].energy = {n}",
    "C.scene.world.node_tree.nodes['Background'].inputs[1].default_value = {x}",
    "C.scene.collection.children.link(D.collections.new('Extra'))",
    "C.scene.frame_set({n})",
    "C.scene.frame_end = {n}; C.scene.render.resolution_x = 1{n}",
    "C.scene.cursor.location.x = {x}",
    "C.window.scene = D.scenes.new('Other')",
    "D.images['Paint'].pixels[0:4] = (0, 0, 1, 1)",
    "D.images['Paint'].scale(4, 4)",
    "D.images.remove(D.images['Paint'])",
    "D.orphans_purge()",
]
FAILURES = ["1 / 0", "D.objects['Missing']", "getattr(bpy.ops.wm, 'quit' + '_blender')()", "raise SystemExit"]
ENDLESS = "while True: pass"

MODES = ["OBJECT", "EDIT", "SCULPT", "POSE"]
UNDO_SETTINGS = [(True, 32), (False, 32), (True, 2), (True, 0), (False, 0)]


def failing_script(random):
    lines = [random.choice(EDITS) for _ in range(random.randint(2, 8))]
    lines.insert(random.randint(1, len(lines)), ENDLESS if random.random() < 0.04 else random.choice(FAILURES))
    return (PREAMBLE + "\n".join(lines)).format(n=random.randint(1, 99), x=round(random.uniform(0.5, 3), 2))


def furnish():
    """Adds a rig and a painted image to the factory scene."""
    bpy.ops.object.armature_add(location=(0, 4, 0))
    bpy.context.object.name = "Rig"
    bpy.data.images.new("Paint", 8, 8).use_fake_user = True


def enter(mode):
    if bpy.context.view_layer.objects.active:
        bpy.ops.object.mode_set(mode="OBJECT")
    item = bpy.data.objects["Rig" if mode == "POSE" else "Cube"]
    bpy.ops.object.select_all(action="DESELECT")
    item.select_set(True)
    bpy.context.view_layer.objects.active = item
    bpy.ops.object.mode_set(mode=mode)


def user_edits(random):
    """Makes an edit that suits the present mode, and sometimes paints on the image."""
    item, amount = bpy.context.view_layer.objects.active, random.uniform(0.1, 1)
    if item.mode == "EDIT":
        shape = bmesh.from_edit_mesh(item.data)
        random.choice(list(shape.verts)).co.z += amount
        bmesh.update_edit_mesh(item.data)
    elif item.mode == "POSE":
        item.pose.bones[0].location.x += amount
    elif item.mode == "SCULPT":
        random.choice(list(item.data.vertices)).co.z += amount
    else:
        item.location.y += amount
    if random.random() < 0.5:
        bpy.data.images["Paint"].pixels[4:8] = (amount, 0, 0, 1)
