"""Scenes with the things that exporters drop, and a reading of a GLB file that owes nothing to Axiom."""

import json
import struct

import bpy


def glb_json(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def glb_triangles(document):
    meshes = [document["meshes"][node["mesh"]] for node in document["nodes"] if "mesh" in node]
    parts = [part for mesh in meshes for part in mesh["primitives"] if "indices" in part]  # Points have none.
    return sum(document["accessors"][part["indices"]]["count"] // 3 for part in parts)


def add(name, data=None, *, into=None, **settings):
    item = bpy.data.objects.new(name, data)
    (into or bpy.context.scene.collection).objects.link(item)
    for key, value in settings.items():
        setattr(item, key, value)
    return item


def cube(name, *, into=None, **settings):
    bpy.ops.mesh.primitive_cube_add(size=1)
    mesh = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    return add(name, mesh, into=into, **settings)


def paint(item, name, node_type):
    """Gives the object a material whose colour comes from a new node, and returns that node."""
    material = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0, 0):
        material.use_nodes = True
    item.data.materials.append(material)
    tree = material.node_tree
    node = tree.nodes.new(node_type)
    tree.links.new(node.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return node


def key(owner, holder, path, name, keys):
    """Gives the owner a new active action, in which a property of `holder` has these values by frame."""
    owner.animation_data_create().action = None
    for frame, value in keys.items():
        setattr(holder, path, value)
        holder.keyframe_insert(path, frame=frame)
    owner.animation_data.action.name = name
    return owner.animation_data.action


def character():
    """A mirrored, textured skin with a shape key. Its clips are active, stashed, and kept by a fake user alone."""
    rig = add("Rig", bpy.data.armatures.new("Bones"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Spine").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    body = cube("Body", parent=rig)
    for vertex in body.data.vertices:
        vertex.co.x += 1
    body.vertex_groups.new(name="Spine").add(range(8), 1, "REPLACE")
    body.shape_key_add(name="Basis")
    smile = body.shape_key_add(name="Smile")
    smile.data[7].co.z += 1
    body.modifiers.new("Mirror", "MIRROR")
    body.modifiers.new("Armature", "ARMATURE").object = rig
    paint(body, "Skin", "ShaderNodeTexImage").image = bpy.data.images.new("Freckles", 4, 4)
    key(body.data.shape_keys, smile, "value", "Grin", {0: 0, 12: 1})
    bone = rig.pose.bones["Spine"]
    key(rig, bone, "scale", "Grow", {0: (1, 1, 1), 48: (2, 2, 2)}).use_fake_user = True
    # Made at 30 frames a second, and so between this scene's frames.
    jump = key(rig, bone, "location", "Jump", {0: (0, 0, 0), 10.4: (0, 0, 3)})
    track = rig.animation_data.nla_tracks.new()
    track.name, track.mute = "[Action Stash]", True
    track.strips.new("Jump", 0, jump)
    key(rig, bone, "location", "Walk", {0: (0, 0, 0), 24: (0, 5, 0)})
    bone.scale = (1, 1, 1)
    bpy.context.scene.frame_set(0)


def scatter(name, source, count):
    """An object whose Geometry Nodes instance `source` along a line, and also put out a point cloud."""
    item, tree = cube(name), bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    kinds = ("Points", "ObjectInfo", "InstanceOnPoints", "JoinGeometry", "MeshLine")
    points, info, place, join, line = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    line.inputs["Count"].default_value, info.inputs["Object"].default_value = count, source
    tree.links.new(line.outputs[0], place.inputs["Points"])
    tree.links.new(info.outputs["Geometry"], place.inputs["Instance"])
    tree.links.new(place.outputs[0], join.inputs[0])
    tree.links.new(points.outputs[0], join.inputs[0])
    tree.links.new(join.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    item.modifiers.new("Scatter", "NODES").node_group = tree
    return item


def yard():
    """Instances of every kind, hidden things, and things with no surface. Returns the triangles that render."""
    crate = cube("Old crate.001")
    crate.data.color_attributes.new("Dirt", "BYTE_COLOR", "POINT")
    paint(crate, "Rust", "ShaderNodeTexNoise")
    cube("Hitbox", parent=crate, hide_render=True)
    cutter = cube("Cutter", parent=crate, location=(0, 0, -9), display_type="WIRE")
    crate.modifiers.new("Cut", "BOOLEAN").object = cutter
    crate.modifiers.new("Smooth", "SUBSURF").show_viewport = False

    lamp = bpy.data.collections.new("Lamp")
    post = cube("Post", into=lamp)
    key(post, post, "location", "Sway", {1: (0, 0, 0), 13: (0, 1, 0)})
    cube("Shade", into=lamp, parent=post, location=(0, 0, 1))
    cube("Guide", into=lamp, hide_render=True)
    for x in (-4, 4):
        add(f"Lamp at {x}", instance_type="COLLECTION", instance_collection=lamp, location=(x, 0, 0))

    stone = cube("Stone")
    scatter("Path", stone, 5)
    lawn = cube("Lawn", location=(0, 3, 0))
    settings = lawn.modifiers.new("Grass", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.render_type, settings.instance_object = "HAIR", 6, "OBJECT", stone
    settings.display_percentage = 50
    stone.hide_set(True)
    cube("Stud", parent=cube("Studs", instance_type="VERTS", location=(0, -3, 0)))

    for name, depth in (("Wire", 0), ("管", 0.1)):
        curve = bpy.data.curves.new(name, "CURVE")
        curve.dimensions, curve.bevel_depth, curve.bevel_resolution = "3D", depth, 0
        (spline := curve.splines.new("POLY")).points.add(1)
        spline.points[1].co = (1, 0, 0, 1)
        add(name, curve)
    poster = cube("Poster")
    paint(poster, "Print", "ShaderNodeTexImage").image = image = bpy.data.images.new("Lost", 1, 1)
    image.source, image.filepath = "FILE", "//nowhere/lost.png"
    poster.driver_add("rotation_euler", 2).driver.expression = "(frame - 1) / 10"
    add("Fog", bpy.data.volumes.new("Fog"))
    add("Eye", bpy.data.cameras.new("Eye"))
    bpy.context.scene.frame_set(1)
    # The crate, two lamps of two, the path, the lawn with its grass, the studs with theirs, the poster, and the tube.
    return 12 * (1 + 4 + 5 + 7 + 9 + 1) + 8
