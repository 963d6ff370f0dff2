"""A scene with one of every kind of thing, for sweeps of Blender's API."""

from contextlib import suppress

import bpy
from axiom.axiom_addon.bpy_api import rna


def choices(function, parameter="type"):
    return function.parameters[parameter].enum_items_static.keys()


def one_of_everything():
    data, cube = bpy.data, bpy.data.objects["Cube"]
    for kind in choices(bpy.types.ObjectModifiers.bl_rna.functions["new"]):
        with suppress(TypeError, RuntimeError):
            cube.modifiers.new(kind, kind)
    for kind in choices(bpy.types.ObjectConstraints.bl_rna.functions["new"]):
        cube.constraints.new(kind)
    for tree_type in ("ShaderNodeTree", "GeometryNodeTree", "CompositorNodeTree"):
        tree = data.node_groups.new("All", tree_type)
        for node in rna.subtypes(bpy.types.NodeInternal.bl_rna):
            if (kind := getattr(bpy.types, node.identifier)).is_registered_node_type() and kind.poll(tree):
                with suppress(RuntimeError):
                    tree.nodes.new(node.identifier)
    for kind in ("CURVE", "FONT"):
        data.curves.new(kind, kind).splines.new("BEZIER")
    for kind in ("SUN", "SPOT", "AREA"):
        data.lights.new(kind, kind)
    data.images.new("Image", 1, 1)
    data.armatures.new("Armature")
    data.textures.new("Texture", "CLOUDS")
    data.particles.new("Hair").type = "HAIR"
    bpy.ops.rigidbody.object_add()
    bpy.ops.object.effector_add()
    cube.keyframe_insert("location")
    cube.driver_add("scale", 0).driver.variables.new()


def structs():
    """The scene's structs. They are listed by hand, since following every pointer crashes Blender 4.2."""
    data, scene, cube = bpy.data, bpy.context.scene, bpy.data.objects["Cube"]
    kinds = "objects meshes curves lights cameras images armatures textures particles materials worlds scenes"
    yield from (item for kind in kinds.split() for item in getattr(data, kind))
    yield from (*cube.modifiers, *cube.constraints, *(node for tree in data.node_groups for node in tree.nodes))
    yield from (scene.render, scene.render.image_settings, scene.render.ffmpeg, scene.render.bake, scene.eevee)
    yield from (scene.unit_settings, scene.tool_settings, scene.view_settings, scene.view_layers[0], cube.rigid_body)
    driver = cube.animation_data.drivers[0]
    yield from (bpy.context.object.field, driver, driver.driver, driver.driver.variables[0])
    yield from (spline for curve in data.curves for spline in curve.splines)
