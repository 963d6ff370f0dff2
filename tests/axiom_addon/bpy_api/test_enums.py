"""RNA does not say which enums gain values while Blender runs. Given a wrong one, Blender lists what it takes."""

import ast
import re

import bpy
from axiom.axiom_addon.bpy_api import rna
from axiom.axiom_addon.bpy_api.check import faults_of_value
from axiom.axiom_addon.inspection.context import in_viewport
from axiom.axiom_addon.inspection.operators import operator_rna
from support.everything import one_of_everything, structs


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
                    for prop in rna.keywords_of(operator_rna(name)):
                        subject = f"bpy.ops.{name}({prop.identifier})"
                        found.update(false_alarms(prop, subject, lambda given: operator(**given)))  # noqa: B023
    assert sorted(found) == []
