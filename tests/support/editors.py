"""Turns the 3D view into another editor, with something selected in it. It runs inside Blender."""

import bmesh
import bpy

SCRIPT = "import bpy\n\nfor item in bpy.data.objects:\n    print(item.nme)\nprint('done')\n"


def main_area():
    return max(bpy.data.window_managers[0].windows[0].screen.areas, key=lambda area: area.width * area.height)


def inside():
    area = main_area()
    region = next(region for region in area.regions if region.type == "WINDOW")
    return bpy.context.temp_override(window=bpy.data.window_managers[0].windows[0], area=area, region=region)


def select_nodes(tree, *names):
    for node in tree.nodes:
        node.select = node.name in names
    tree.nodes.active = tree.nodes[names[0]]


def geometry_nodes(space):
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    tree.is_modifier = True
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeSubdivideMesh", "GeometryNodeSubdivideMesh", "NodeGroupOutput")
    nodes = [tree.nodes.new(kind) for kind in kinds]
    for number, (node, name) in enumerate(zip(nodes, ("In", "First", "Second", "Out"), strict=True)):
        node.name, node.location = name, (200 * number - 450, 0)
        if number:
            tree.links.new(nodes[number - 1].outputs[0], node.inputs[0])
    bpy.data.objects["Cube"].modifiers.new("Scatter", "NODES").node_group = tree
    select_nodes(tree, "Second")
    return tree


def shader(space):
    select_nodes(tree := bpy.data.materials["Material"].node_tree, "Principled BSDF")
    return tree


def compositor(space):
    scene = bpy.context.scene
    if hasattr(scene, "compositing_node_group"):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Grade", "CompositorNodeTree")
    else:
        scene.use_nodes = True
        tree = scene.node_tree
    tree.nodes.new("CompositorNodeBlur").name = "Blur"
    select_nodes(tree, "Blur")
    return tree


def image(space):
    space.image = bpy.data.images.new("Decal", 64, 32)


def uvs(space):
    bpy.context.tool_settings.use_uv_select_sync = False
    with inside():
        bpy.ops.object.mode_set(mode="EDIT")
        for face in bmesh.from_edit_mesh(bpy.data.meshes["Cube"]).faces:
            face.select_set(face.normal.z > 0.9)
        bpy.ops.uv.select_all(action="SELECT")


def text(space):
    space.text = bpy.data.texts.new("tidy.py")
    space.text.from_string(SCRIPT)
    space.text.select_set(2, 0, 4, 0)


def keys(space):
    cube = bpy.data.objects["Cube"]
    for frame, height in ((1, 0), (10, 2), (20, 0)):
        cube.location.z = height
        cube.keyframe_insert("location", index=2, frame=frame)
    action = cube.animation_data.action
    (curve,) = action.layers[0].strips[0].channelbags[0].fcurves if bpy.app.version >= (4, 4) else action.fcurves
    for key in curve.keyframe_points:
        key.select_control_point = key.select_left_handle = key.select_right_handle = key.co.x > 5


def strips(space):
    editor = bpy.context.scene.sequence_editor_create()
    if "sequencer_scene" in bpy.types.WorkSpace.bl_rna.properties:
        bpy.data.window_managers[0].windows[0].workspace.sequencer_scene = bpy.context.scene
    holder = editor.strips if hasattr(editor, "strips") else editor.sequences
    for channel, name in enumerate(("Intro", "Title"), 1):
        end = {"length": 20} if bpy.app.version >= (5, 0) else {"frame_end": 21}
        holder.new_effect(name, "COLOR", channel, 1, **end).select = name == "Title"


SET_UPS = {
    "GeometryNodeTree": geometry_nodes,
    "ShaderNodeTree": shader,
    "CompositorNodeTree": compositor,
    "IMAGE_EDITOR": image,
    "UV": uvs,
    "TEXT_EDITOR": text,
    "FCURVES": keys,
    "DOPESHEET": keys,
    "SEQUENCE_EDITOR": strips,
}


def open_editor(kind):
    area = main_area()
    area.ui_type = kind
    tree = SET_UPS[kind](area.spaces.active)
    if tree and bpy.app.background:  # A window finds the tree when it draws the editor.
        area.spaces.active.path.start(tree)
    with inside():
        bpy.ops.ed.undo_push(message="Set up")
