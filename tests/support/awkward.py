"""Objects as people's files have them. Each function makes one, named Subject, and returns it."""

import bpy
from mathutils import Matrix

NAME = "Subject"


def linked_in(item, collection=None):
    (collection or bpy.context.scene.collection).objects.link(item)
    return item


def block(name=NAME, location=(0, 0, 0)):
    """A box with one corner pulled out, so that no turn or mirror leaves it the same."""
    bpy.ops.mesh.primitive_cube_add(location=location)
    item = bpy.context.object
    item.name = item.data.name = name
    item.data.vertices[7].co += item.data.vertices[7].co * 0.25
    item.data.materials.append(bpy.data.materials.new(f"{name} paint"))
    return item


def turned(item, scale=(0.5, 0.5, 0.5)):
    item.location, item.rotation_euler, item.scale = (4, 1, 2), (0.3, 0.2, 0.7), scale
    return item


def key(owner, path, values):
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def push_down(item, *, mute=False):
    animation = item.animation_data
    track = animation.nla_tracks.new()
    strip = track.strips.new(animation.action.name, 1, animation.action)
    animation.action, track.mute = None, mute
    return strip


def node_modifier(item):
    """Returns a new modifier's tree, its geometry input, and the socket that takes its result."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    item.modifiers.new("Nodes", "NODES").node_group = tree
    return tree, tree.nodes.new("NodeGroupInput").outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0]


def instance_on_vertices(item, source=None):
    """Puts a randomly turned copy of a small ball, or of an object or a collection, on each vertex."""
    tree, start, end = node_modifier(item)
    placed, turn = tree.nodes.new("GeometryNodeInstanceOnPoints"), tree.nodes.new("FunctionNodeRandomValue")
    turn.data_type = "FLOAT_VECTOR"
    if source is None:
        shape = tree.nodes.new("GeometryNodeMeshIcoSphere")
        shape.inputs["Radius"].default_value = 0.4
        output = shape.outputs[0]
    elif isinstance(source, bpy.types.Collection):
        (shape := tree.nodes.new("GeometryNodeCollectionInfo")).inputs[0].default_value = source
        output = shape.outputs[0]
    else:
        (shape := tree.nodes.new("GeometryNodeObjectInfo")).inputs[0].default_value = source
        shape.inputs["As Instance"].default_value = True
        output = shape.outputs["Geometry"]
    tree.links.new(start, placed.inputs["Points"])
    tree.links.new(output, placed.inputs["Instance"])
    tree.links.new(next(socket for socket in turn.outputs if socket.enabled), placed.inputs["Rotation"])
    tree.links.new(placed.outputs[0], end)
    return item


def moved_to(collection, item):
    for other in item.users_collection:
        other.objects.unlink(item)
    return linked_in(item, collection)


def kit():
    """A collection that is in no scene, with an offset, a hidden part, a curve and an inner collection."""
    collection, inner = bpy.data.collections.new("Kit"), bpy.data.collections.new("Inner")
    collection.instance_offset = (0, 1, 0.5)
    collection.children.link(inner)
    moved_to(collection, block("Part", (0, 0, 1))).modifiers.new("Smooth", "SUBSURF").render_levels = 3
    moved_to(inner, block("Inner part", (2, 0, 0))).rotation_euler = (0.4, 0, 0.2)
    hidden = moved_to(collection, block("Hidden part", (0, 0, 30)))
    hidden.hide_viewport = hidden.hide_render = True
    bpy.ops.curve.primitive_bezier_circle_add(location=(-2, 0, 0))
    moved_to(collection, bpy.context.object).data.bevel_depth = 0.1
    return collection


def collection_instance(collection=None, name=NAME):
    item = linked_in(bpy.data.objects.new(name, None))
    item.instance_type, item.instance_collection = "COLLECTION", collection or kit()
    return turned(item)


def armature(name="Rig"):
    """Two bones. The active clip moves the first and turns the second, and a muted one moves the first further."""
    rig = linked_in(bpy.data.objects.new(name, bpy.data.armatures.new(name)))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    root, tip = rig.data.edit_bones.new("Root"), rig.data.edit_bones.new("Tip")
    root.head, root.tail, tip.head, tip.tail, tip.parent = (0, 0, -1), (0, 0, 0), (0, 0, 0), (0.2, 0, 1), root
    bpy.ops.object.mode_set(mode="OBJECT")
    root, tip = rig.pose.bones
    key(root, "location", {1: (0, 0, 0), 10: (0, 5, 0)})
    rig.animation_data.action.name = "Jump"
    push_down(rig, mute=True)
    key(root, "location", {1: (0.3, 0, 0), 10: (2, 0, 0), 20: (1, 1, 0)})
    key(tip, "rotation_quaternion", {1: (1, 0.1, 0, 0), 20: (0.9, 0.4, 0, 0)})
    rig.animation_data.action.name = "Walk"
    return rig


def skinned(rig=None, name=NAME):
    item, rig = block(name), rig or turned(armature())
    item.parent = item.modifiers.new("Skin", "ARMATURE").object = rig
    for bone, rows in (("Root", [0, 2, 4, 6]), ("Tip", [1, 3, 5, 7])):
        item.vertex_groups.new(name=bone).add(rows, 1, "REPLACE")
    return item


def on_a_bone(rig=None, name=NAME):
    item = block(name, (0, 1, 0))
    item.parent, item.parent_type, item.parent_bone = rig or turned(armature()), "BONE", "Tip"
    return item


def shape_keyed(item=None):
    item = item or turned(block())
    item.shape_key_add(name="Basis")
    for name, row in (("Smile", 0), ("Frown", 3)):
        (shape := item.shape_key_add(name=name, from_mix=False)).data[row].co.z += 0.6
        shape.value = 0
    key(item.data.shape_keys.key_blocks["Smile"], "value", {1: 0, 20: 1})
    return item


def travelling():
    key(item := turned(block()), "location", {1: (4, 1, 2), 10: (6, 0, 2), 20: (5, 3, 4)})
    return item


def spinning():
    key(item := turned(block()), "rotation_euler", {1: (0.3, 0.2, 0.7), 20: (1.5, 0.2, 2)})
    return item


def moved_by_a_strip():
    push_down(item := travelling())
    return item


def shared():
    item = turned(block())
    linked_in(bpy.data.objects.new("Twin", item.data)).location = (-6, 5, 1)
    return item


def from_a_library(folder):
    item = turned(block())
    bpy.data.libraries.write(path := str(folder / "library.blend"), {item})
    bpy.data.batch_remove([item, item.data, item.data.materials[0]])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = [NAME]
    return linked_in(wanted.objects[0])


def under(parent, item):
    item.parent, item.matrix_parent_inverse = parent, Matrix.Translation((0.5, 0, 1))
    return item


def sheared():
    return under(turned(block("Parent"), (3, 1, 0.5)), turned(block()))


def with_modifiers():
    item = turned(block())
    item.modifiers.new("Bevel", "BEVEL").width = 0.2
    item.modifiers.new("Smooth", "SUBSURF").render_levels = 1
    return item


def mirrored():
    item = turned(block())
    item.data.transform(Matrix.Translation((1.5, 0, 0)))
    item.modifiers.new("Mirror", "MIRROR")
    return item


AWKWARD = {
    "skinned": skinned,
    "on a bone": on_a_bone,
    "shape-keyed": shape_keyed,
    "skinned and shape-keyed": lambda: shape_keyed(skinned()),
    "travelling": travelling,
    "spinning": spinning,
    "moved by a strip": moved_by_a_strip,
    "node instances": lambda: instance_on_vertices(turned(block())),
    "collection instance": collection_instance,
    "shared": shared,
    "unevenly scaled": lambda: turned(block(), (2, -0.5, 1)),
    "sheared": sheared,
    "with modifiers": with_modifiers,
    "mirrored": mirrored,
}
