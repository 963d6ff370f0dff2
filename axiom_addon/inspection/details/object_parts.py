"""The smaller parts of an object, and what its plain description says of every part."""

from typing import Any

import numpy as np

from ....core.report import Json
from ....safety.truncation import cut_to
from ..arrays import integers
from ..own_mesh import own_mesh
from ..scratch import scratch_data
from ..shading import describe_material
from ..values import changed_settings, custom_values, plain, present, values_of
from .bones import brief_armature
from .deformation import shape_keys_of
from .object_animation import brief_animation
from .paging import Part, Rows, few, few_fields
from .stacks import all_constraints

_BRIEF_VALUE_BYTES = 200
# What other parts give, and the state of the interface.
_NOT_OBJECT_SETTINGS = ("data", "pose", "parent", "motion_path", "animation_visualization")


def brief_parts(item: Any) -> Json:
    """The fields to add to the plain description. `details` names the parts that have anything in them."""
    animation, keys, custom = brief_animation(item), shape_keys_of(item), _custom_properties(item)
    constraints = all_constraints(item)
    has = {
        "animation": any(animation.values()),
        "bones": item.type == "ARMATURE",
        "shape_keys": keys,
        "vertex_groups": item.vertex_groups,
        "modifiers": item.modifiers,
        "constraints": constraints,
        "materials": item.material_slots,
        "relations": True,
        "properties": True,
    }
    own_values = [(f"{holder}: {key}" if holder else key, value) for holder, key, value in custom]
    override = item.override_library
    return animation | {
        "parent_bone": item.parent and item.parent_type == "BONE" and item.parent_bone,
        "parent_type": item.parent and item.parent_type != "OBJECT" and item.parent_type,
        "data": item.data and item.data.name,
        "instance_of": item.instance_type == "COLLECTION" and getattr(item.instance_collection, "name", None),
        "override_of": override and override.reference and override.reference.name_full,
        "armature": item.type == "ARMATURE" and brief_armature(item),
        "bone_constraints": len(constraints) - len(item.constraints),
        "shape_keys": few_fields([(key.name, round(key.value, 5)) for key in keys[1:]]),
        "vertex_groups": few(item.vertex_groups, lambda group: group.name),
        "rigid_body": item.rigid_body and item.rigid_body.type,
        "custom_properties": few_fields(own_values, lambda value: cut_to(plain(value), _BRIEF_VALUE_BYTES)),
        "details": [name for name, content in has.items() if content],
    }


def _custom_properties(item: Any) -> list[tuple[str | None, str, Any]]:
    holders = [(None, item), *([("data", item.data)] if item.data else [])]
    holders += [(f"bone {bone.name}", bone) for bone in (item.pose.bones if item.pose else ())]
    return [(label, key, value) for label, holder in holders for key, value in custom_values(holder)]


def properties_part(item: Any) -> Part:
    is_used = {"field": item.field and item.field.type != "NONE", "collision": item.collision and item.collision.use}
    skip = (*_NOT_OBJECT_SETTINGS, *(name for name, used in is_used.items() if not used))
    with scratch_data() as scratch:
        defaults = values_of(scratch.objects.new("Defaults", None), skip)
    data_settings = values_of(item.data, ("shape_keys",)) if item.data else {}
    attributes = [entry for entry in getattr(item.data, "attributes", ()) if not entry.name.startswith(".")]
    return {
        "custom_properties": Rows(
            _custom_properties(item), lambda of: present({"of": of[0]}) | {"name": of[1], "value": plain(of[2])}
        ),
        "attributes": Rows(attributes, lambda of: {"name": of.name, "type": of.data_type, "domain": of.domain}),
        "changed_settings": Rows(changed_settings(values_of(item, skip), defaults)),
        "data_settings": Rows(changed_settings(data_settings, {}, "data.")),
    }


def materials_part(item: Any) -> Part:
    slots, faces = list(item.material_slots), None
    if item.type == "MESH" and slots:
        with own_mesh(item) as mesh:
            faces = np.bincount(slots_of_faces(mesh, len(slots)), minlength=len(slots))

    def describe(index: int) -> Json:
        material = slots[index].material
        optional = {"faces": faces is not None and int(faces[index]), "on_object": slots[index].link == "OBJECT"}
        return {"slot": index, **(describe_material(material) if material else {"name": None}), **present(optional)}

    return {"materials": Rows(range(len(slots)), describe)}


def slots_of_faces(mesh: Any, slot_count: int) -> Any:
    """Each face's material slot. Blender draws an index beyond the last slot with the last."""
    indices = integers(mesh, "material_index").ravel()
    return indices.clip(0, max(slot_count - 1, 0)) if len(indices) else np.zeros(len(mesh.polygons), "i4")


def relations_part(item: Any) -> Part:
    def describe_child(child: Any) -> Json:
        return present(
            {"name": child.name, "type": child.type, "bone": child.parent_type == "BONE" and child.parent_bone}
        )

    return {
        "parent": item.parent and item.parent.name,
        "children": Rows(item.children, describe_child),
        "collections": Rows(item.users_collection, lambda collection: collection.name),
    }
