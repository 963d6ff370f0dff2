"""A description of the open file that shares no code with Axiom's own snapshot, so that it can check it."""

import bmesh
import bpy


def numbers(values):
    return [round(value, 5) for value in values]


def settings(struct):
    found = {}
    for prop in struct.bl_rna.properties:
        if prop.is_readonly or prop.type == "COLLECTION" or getattr(prop, "is_deprecated", False):
            continue
        value = getattr(struct, prop.identifier)
        if prop.type == "POINTER":
            value = getattr(value, "name", None)
        elif getattr(prop, "is_array", False):
            value = str([tuple(item) if hasattr(item, "__len__") else item for item in value])
        found[prop.identifier] = sorted(value) if isinstance(value, set) else value
    return found


def geometry(mesh):
    shape = bmesh.from_edit_mesh(mesh).copy() if mesh.is_editmode else bmesh.new()
    if not mesh.is_editmode:
        shape.from_mesh(mesh)
    shape.verts.index_update()
    found = (
        [(numbers(vertex.co), vertex.select) for vertex in shape.verts],
        [([vertex.index for vertex in face.verts], face.material_index, face.smooth) for face in shape.faces],
        [material and material.name for material in mesh.materials],
    )
    shape.free()
    return found


def nodes(tree):
    if not tree:
        return None
    values = [
        (node.name, socket.identifier, numbers(value) if socket.type in ("RGBA", "VECTOR") else value)
        for node in tree.nodes
        for socket in node.inputs
        if isinstance(value := getattr(socket, "default_value", None), float) or socket.type in ("RGBA", "VECTOR")
    ]
    return sorted(tree.nodes.keys()), values, [(link.from_node.name, link.to_socket.identifier) for link in tree.links]


def keyframes(action):
    strips = [strip for layer in getattr(action, "layers", ()) for strip in layer.strips]
    curves = [c for strip in strips for bag in strip.channelbags for c in bag.fcurves] or getattr(action, "fcurves", [])
    return [(c.data_path, c.array_index, [numbers(key.co) for key in c.keyframe_points]) for c in curves]


def describe(item):
    in_layer = item.name in bpy.context.view_layer.objects
    return {
        "transform": [numbers(row) for row in item.matrix_basis],
        "parent": item.parent and item.parent.name,
        "data": item.data and item.data.name,
        "mode": item.mode,
        "look": [numbers(item.color), item.hide_render, item.hide_viewport, item.display_type],
        "in layer": in_layer and [item.hide_get(), item.select_get()],
        "collections": sorted(collection.name for collection in item.users_collection),
        "modifiers": [settings(modifier) for modifier in item.modifiers],
        "constraints": [(constraint.name, constraint.influence) for constraint in item.constraints],
        "groups": item.vertex_groups.keys(),
        "pose": item.pose and [(bone.name, [numbers(row) for row in bone.matrix_basis]) for bone in item.pose.bones],
        "custom": {
            key: str(value.to_dict() if hasattr(value, "to_dict") else value)
            for key, value in item.items()
            if key not in ("cycles", "axiom_build")
        },
        "action": item.animation_data and item.animation_data.action and item.animation_data.action.name,
    }


def fingerprint():
    data, scene = bpy.data, bpy.context.scene
    active = bpy.context.view_layer.objects.active
    return {
        **{f"object {item.name}": describe(item) for item in data.objects},
        **{f"mesh {mesh.name}": geometry(mesh) for mesh in data.meshes},
        **{f"material {m.name}": (numbers(m.diffuse_color), nodes(m.node_tree)) for m in data.materials},
        **{f"action {action.name}": keyframes(action) for action in data.actions},
        **{f"light {light.name}": (light.energy, numbers(light.color)) for light in data.lights},
        **{f"image {i.name}": (tuple(i.size), hash(i.pixels[:])) for i in data.images if i.source == "GENERATED"},
        "builds": {
            item.name: str(mark["record"] and mark["record"]["axiom_build"])
            for item in data.objects
            if (mark := item.get("axiom_build"))
        },
        "collections": sorted(data.collections.keys()),
        "scenes": (scene.name, sorted(data.scenes.keys())),
        "settings": (scene.frame_current, scene.frame_end, scene.render.resolution_x, numbers(scene.cursor.location)),
        "world": scene.world and nodes(scene.world.node_tree),
        "active": active and active.name,
    }
