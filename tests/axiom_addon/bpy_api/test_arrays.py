"""RNA does not say which arrays vary in length. So Blender is given each length, wherever that can be done."""

import ast

import bpy
import pytest
from axiom.axiom_addon.bpy_api import rna
from axiom.axiom_addon.bpy_api.check import faults_of_value, find_mistakes
from axiom.axiom_addon.inspection.operators import operator_rna
from support.everything import one_of_everything, structs
from support.steps import run

LENGTHS = range(6)
# The parameters that are a point or a colour, though their subtype does not say so.
PLAIN_VECTORS = {"test_select(location)", "template_node_socket(color)"}


def refused_lengths(prop):
    return {n for n in LENGTHS if any(faults_of_value(ast.List([ast.Constant(0)] * n), prop, prop.identifier))}


def arrays(properties):
    return [prop for prop in properties if getattr(prop, "is_array", False) and not prop.is_readonly]


def false_alarms(struct):
    for prop in arrays(struct.bl_rna.properties):
        for length in refused_lengths(prop):
            try:
                setattr(struct, prop.identifier, [getattr(struct, prop.identifier)[0]] * length)
            except (ValueError, TypeError, AttributeError):
                continue
            yield struct.bl_rna.identifier, prop.identifier, length


def test_no_length_that_a_property_takes_is_called_a_mistake(scene):
    one_of_everything()
    nodes = [node for tree in bpy.data.node_groups for node in tree.nodes]
    sockets = [socket for node in nodes for socket in node.inputs]
    mesh = bpy.data.meshes["Cube"]
    elements = (mesh.vertices[0], mesh.edges[0], mesh.polygons[0], mesh.uv_layers[0].data[0])
    found = [alarm for struct in (*structs(), *sockets, *elements) for alarm in false_alarms(struct)]
    for node in (node for node in nodes if hasattr(node, "vector_dimensions")):
        for node.vector_dimensions in (2, 3, 4):
            found += false_alarms(node)
    assert found == []


def test_no_length_that_an_operator_takes_is_called_a_mistake(scene):
    with_arrays = [name for name in rna.operator_names() if arrays(operator_rna(name).properties)]
    last_used = bpy.context.window_manager.operator_properties_last
    assert len(with_arrays) > 100
    assert [alarm for name in with_arrays for alarm in false_alarms(last_used(name))] == []


def test_a_function_is_held_to_a_length_only_for_a_point_or_a_colour():
    kinds = filter(None, (getattr(getattr(bpy.types, name), "bl_rna", None) for name in dir(bpy.types)))
    held = {
        f"{function.identifier}({prop.identifier})": prop.subtype
        for kind in kinds
        for function in kind.functions
        for prop in arrays(rna.inputs_of(function))
        if refused_lengths(prop)
    }
    assert "ray_cast(origin)" in held
    assert {name for name, subtype in held.items() if subtype == "NONE"} <= PLAIN_VECTORS


@pytest.mark.parametrize(
    "code",
    [
        "group = cube.vertex_groups.new()\ngroup.add([0, 1, 2], 1.0, 'REPLACE')\ngroup.remove(index=(0, 1))",
        "cube.vertex_groups.new().add([], 1.0, 'ADD')",
        "bpy.data.objects['Camera'].camera_fit_coords(bpy.context.evaluated_depsgraph_get(), [0, 0, 0, 1, 1, 1])",
        "bpy.data.meshes['Cube'].polygons[0].vertices = [0, 4, 6, 2]",
        "cube.modifiers.new('Hook', 'HOOK').vertex_indices_set([1, 2])",
        "bpy.data.hair_curves.new('Hair').add_curves([4, 4])",
        "bpy.data.images.new('Dot', 1, 1).pixels = [1, 0, 0, 1]",
    ],
)
def test_arrays_of_any_length_run(scene, code):
    report = run(f"cube = bpy.data.objects['Cube']\n{code}")
    assert report["status"] == "ok", report


def test_a_fixed_array_is_still_checked():
    (mistake,) = find_mistakes(ast.parse("bpy.context.object.ray_cast((0, 0), (0, 0, 1))"))
    assert mistake.fault == "ray_cast(origin) takes 3 values, not 2"
