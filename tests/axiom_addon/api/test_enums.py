"""RNA does not say which enums gain values while Blender runs. Given a wrong one, Blender lists what it takes."""

import ast
import re
from contextlib import suppress

import bpy
from axiom.axiom_addon.api import rna
from axiom.axiom_addon.api.check import faults_of_value
from axiom.axiom_addon.execution.context import in_viewport


def false_alarms(prop, subject, give):
    if prop.type != "ENUM" or prop.is_enum_flag or prop.is_readonly or len(prop.enum_items_static) < 2:
        return []
    try:
        give({prop.identifier: "?"})
    except (TypeError, AttributeError) as error:
        accepted = re.findall(r"'([^']*)'", str(error).partition("not found in")[2])
        accepted = set(accepted) - set(prop.enum_items_static.keys())
        return [(subject, value) for value in accepted if any(faults_of_value(ast.Constant(value), prop, subject))]
    raise AssertionError(subject)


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
    """By name, since reading every pointer crashes Blender 4.2."""
    data, scene, cube = bpy.data, bpy.context.scene, bpy.data.objects["Cube"]
    kinds = "objects meshes curves lights cameras images armatures textures particles materials worlds scenes"
    yield from (item for kind in kinds.split() for item in getattr(data, kind))
    yield from (*cube.modifiers, *cube.constraints, *(node for tree in data.node_groups for node in tree.nodes))
    yield from (scene.render, scene.render.image_settings, scene.render.ffmpeg, scene.render.bake, scene.eevee)
    yield from (scene.unit_settings, scene.tool_settings, scene.view_settings, scene.view_layers[0], cube.rigid_body)
    driver = cube.animation_data.drivers[0]
    yield from (bpy.context.object.field, driver, driver.driver, driver.driver.variables[0])
    yield from (spline for curve in data.curves for spline in curve.splines)


def test_no_value_that_a_property_takes_is_called_a_mistake(scene):
    one_of_everything()
    found = set()
    for struct in structs():
        for prop in struct.bl_rna.properties:
            subject = f"{struct.bl_rna.identifier}.{prop.identifier}"
            found.update(false_alarms(prop, subject, lambda given: setattr(struct, *given.popitem())))  # noqa: B023
    assert sorted(found) == []


def test_no_value_that_an_operator_takes_is_called_a_mistake(scene):
    found = set()
    for mode in ("OBJECT", "EDIT"):
        with in_viewport():
            bpy.ops.object.mode_set(mode=mode)
            for name in rna.operator_names():
                operator = getattr(getattr(bpy.ops, name.split(".")[0]), name.split(".")[1])
                if (
                    name.startswith(("mesh.", "object.", "transform.", "uv.", "anim.", "export_", "import_"))
                    and operator.poll()
                ):
                    for prop in rna.keywords_of(rna.operator_rna(name)):
                        subject = f"bpy.ops.{name}({prop.identifier})"
                        found.update(false_alarms(prop, subject, lambda given: operator(**given)))  # noqa: B023
    assert sorted(found) == []
