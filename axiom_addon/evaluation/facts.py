"""The open file as a flat table of facts, read with plain bpy, from which a judge tells what else was changed.

It shares no code with Axiom's own comparison of two states, since that is a part of what is being scored. A fact's key
is like `objects/Sofa/placement`, `materials/Oak/nodes` or `scene/render.fps`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

Facts = dict[str, Any]
# By session_uid, which a new name does not change: what each datablock is called in the keys.
Labels = dict[int, str]

KINDS = ("objects", "materials", "node_groups", "worlds", "images", "texts", "actions", "collections")
_FRAMES = (49, 30, 13, 1)
_TOLERANCE = 1e-4
# What only Blender's interface shows, or what is not saved.
_NOT_WORK = re.compile(
    r"name|tag|select|use_extra_user|is_(active|runtime_data|override_data)|show_(expanded|options|preview)"
    r"|(open|active)_\w+|frame_(current|float|subframe)|use_pin_to_last"
)
_NODE_LAYOUT = ("location", "location_absolute", "width", "height", "parent", "hide")
_VISIBILITY = ("hide_render", "hide_viewport", "is_holdout", "visible_camera", "visible_shadow", "visible_diffuse")


def curves_of(action: Any) -> list[Any]:
    strips = [strip for layer in getattr(action, "layers", ()) for strip in layer.strips]
    layered = [curve for strip in strips for bag in strip.channelbags for curve in bag.fcurves]
    return layered or list(getattr(action, "fcurves", ()))


def modifier_inputs(modifier: Any) -> dict[str, Any]:
    """The values on a Geometry Nodes modifier, by name. Blender 5.2 moved them out of the custom properties."""
    inputs = modifier.properties.inputs if hasattr(modifier, "properties") else None
    return {
        entry.name: getattr(inputs, entry.identifier).value if inputs else modifier.get(entry.identifier)
        for entry in (modifier.node_group.interface.items_tree if modifier.node_group else ())
        if getattr(entry, "in_out", "") == "INPUT" and hasattr(entry, "default_value")
    }


def vertices_of(mesh: Any) -> Any:
    return _column(mesh.vertices, "co", 3)


def drawn_points(*, in_world: bool) -> dict[int, Any]:
    """The vertices that each object draws at this frame, those of its instances included, by its session_uid."""
    found = defaultdict(list)
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        item: Any = instance.object
        owner: Any = instance.parent or item
        if item.type == "MESH" and len(item.data.vertices):
            matrix = np.array(instance.matrix_world)
            if not in_world:
                matrix = np.linalg.pinv(np.array(owner.matrix_world)) @ matrix
            found[owner.original.session_uid].append(vertices_of(item.data) @ matrix[:3, :3].T + matrix[:3, 3])
    return {uid: np.concatenate(points) for uid, points in found.items()}


def is_same(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(is_same(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    if isinstance(first, float | np.ndarray) and isinstance(second, float | np.ndarray):
        return np.shape(first) == np.shape(second) and bool(np.allclose(first, second, atol=_TOLERANCE))
    return type(first) is type(second) and bool(first == second)


def read_facts(labels: Labels) -> Facts:
    """Datablocks without a label are new, and are left out."""
    scene: Any = bpy.context.scene
    current, reader = scene.frame_current, _Reader(labels)
    facts: Facts = defaultdict(list)
    for frame in _FRAMES:
        scene.frame_set(frame)
        for key, value in reader.moving_facts():
            facts[key].append(value)
    facts |= dict(reader.still_facts(scene))  # At the last of the frames, since animated settings differ by frame.
    scene.frame_set(current)
    return dict(facts)


def _column(items: Any, name: str, width: int = 1) -> Any:
    values = np.empty(len(items) * width, "f4")
    items.foreach_get(name, values)
    return values.reshape(-1, width)


class _Reader:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels

    def _known(self, kind: str) -> list[tuple[str, Any]]:
        blocks = [block for block in getattr(bpy.data, kind) if block.session_uid in self._labels]
        return [(f"{kind}/{self._labels[block.session_uid]}", block) for block in blocks]

    def moving_facts(self) -> Iterator[tuple[str, Any]]:
        points = drawn_points(in_world=False)
        graph: Any = bpy.context.evaluated_depsgraph_get()
        evaluated = {item.original.session_uid: item for item in graph.objects}
        for key, item in self._known("objects"):
            # A hidden object's matrix_world is not kept up to date.
            now = evaluated.get(item.session_uid)
            yield f"{key}/placement", np.array(now.matrix_world if now else item.matrix_basis)
            yield f"{key}/shape", points.get(item.session_uid)
            if now and now.pose:
                yield f"{key}/pose", np.array([bone.matrix for bone in now.pose.bones])

    def still_facts(self, scene: Any) -> Iterator[tuple[str, Any]]:
        for kind in KINDS:
            for key, block in self._known(kind):
                yield f"{key}/name", block.name
                if block.use_fake_user:  # Gaining one harms nothing.
                    yield f"{key}/fake_user", True
                for aspect, value in getattr(self, f"_of_{kind}")(block).items():
                    yield f"{key}/{aspect}", value
        owners = {"": scene, "render.image_settings.": scene.render.image_settings}
        owners |= {f"{name}.": getattr(scene, name) for name in ("render", "cycles", "view_settings", "unit_settings")}
        for prefix, owner in owners.items():
            for name, value in self._settings(owner).items():
                yield f"scene/{prefix}{name}", value
        yield "scene/markers", [(marker.name, marker.frame) for marker in scene.timeline_markers]

    def _of_objects(self, item: Any) -> Facts:
        layer: Any = bpy.context.view_layer
        materials = [slot.material for slot in item.material_slots]
        facts = {
            "parent": (self._plain(item.parent), item.parent_type, item.parent_bone),
            "collections": sorted(self._plain(item.users_collection)),
            "visibility": [item.name in layer.objects and item.hide_get(), *(getattr(item, n) for n in _VISIBILITY)],
            "instancing": (item.instance_type, self._plain(item.instance_collection)),
            "materials": self._plain(materials),
            "look": [material and self._nodes(material.node_tree) for material in materials],
            "modifiers": [self._modifier(modifier) for modifier in item.modifiers],
            "constraints": [self._settings(constraint) for constraint in item.constraints],
            "animation": self._animation(item),
            "properties": {key: value for key, value in item.items() if isinstance(value, str | int | float)},
            "sharing": bool(item.data) and sum(other.data == item.data for other in bpy.data.objects) > 1,
        }
        if item.type == "MESH":
            facts |= self._of_mesh(item, item.data)
        elif item.type == "ARMATURE":
            facts["bones"] = [(b.name, self._plain(b.parent), np.array(b.matrix_local)) for b in item.data.bones]
        elif item.data:
            facts["settings"] = (self._settings(item.data), self._animation(item.data))
        if item.type == "CAMERA":
            facts["focus"] = self._settings(item.data.dof)
        return facts

    def _of_mesh(self, item: Any, mesh: Any) -> Facts:
        keys, groups = mesh.shape_keys, item.vertex_groups.keys()
        return {
            "mesh": (vertices_of(mesh), [face.vertices[:] for face in mesh.polygons]),
            "smoothing": [face.use_smooth for face in mesh.polygons],
            "face_materials": [face.material_index for face in mesh.polygons],
            "uvs": {layer.name: _column(layer.data, "uv", 2) for layer in mesh.uv_layers},
            "weights": (groups, groups and [{g.group: g.weight for g in vertex.groups} for vertex in mesh.vertices]),
            "shape_keys": keys and [(key.name, key.mute, _column(key.data, "co", 3)) for key in keys.key_blocks],
            "shape_key_animation": keys and self._animation(keys),
        }

    def _of_materials(self, material: Any) -> Facts:
        return {"nodes": self._nodes(material.node_tree)}

    _of_worlds = _of_materials

    def _of_node_groups(self, tree: Any) -> Facts:
        return {"nodes": self._nodes(tree), "interface": [entry.name for entry in tree.interface.items_tree]}

    def _of_images(self, image: Any) -> Facts:
        return {"file": (bpy.path.abspath(image.filepath), bool(image.packed_file), image.colorspace_settings.name)}

    def _of_texts(self, text: Any) -> Facts:
        return {"text": text.as_string()}

    def _of_actions(self, action: Any) -> Facts:
        keys = {
            f"{curve.data_path} {curve.array_index}": (
                [_column(curve.keyframe_points, name, 2) for name in ("co", "handle_left", "handle_right")],
                [key.interpolation for key in curve.keyframe_points],
                [modifier.type for modifier in curve.modifiers],
                curve.mute,
            )
            for curve in curves_of(action)
        }
        return {"keys": keys}

    def _of_collections(self, collection: Any) -> Facts:
        visibility = (collection.hide_render, collection.hide_viewport)
        return {"visibility": visibility, "children": sorted(self._plain(collection.children))}

    def _modifier(self, modifier: Any) -> Any:
        inputs = modifier_inputs(modifier) if modifier.type == "NODES" else {}
        return modifier.type, self._settings(modifier), {name: self._plain(value) for name, value in inputs.items()}

    def _animation(self, owner: Any) -> Any:
        if not (data := owner.animation_data):
            return None, [], []
        drivers = [(curve.data_path, curve.driver.expression) for curve in data.drivers]
        strips = [self._settings(strip) for track in data.nla_tracks for strip in track.strips]
        return self._plain(data.action), drivers, strips

    def _nodes(self, tree: Any) -> Any:
        if not tree:
            return None
        nodes = {
            node.name: (
                node.bl_idname,
                {name: value for name, value in self._settings(node).items() if name not in _NODE_LAYOUT},
                [self._plain(getattr(socket, "default_value", None)) for socket in (*node.inputs, *node.outputs)],
                [(stop.position, stop.color[:]) for stop in node.color_ramp.elements] if node.type == "VALTORGB" else 0,
            )
            for node in tree.nodes
        }
        links = [
            (link.from_node.name, link.from_socket.identifier, link.to_node.name, link.to_socket.identifier)
            for link in tree.links
            if not link.is_muted
        ]
        return nodes, sorted(links)

    def _settings(self, struct: Any) -> Facts:
        return {
            prop.identifier: self._plain(getattr(struct, prop.identifier))
            for prop in struct.bl_rna.properties
            if not (prop.is_readonly or getattr(prop, "is_deprecated", False) or _NOT_WORK.fullmatch(prop.identifier))
        }

    def _plain(self, value: Any) -> Any:
        """The value with no reference into Blender's data, so that it outlasts an undo."""
        if isinstance(value, bpy.types.ID):
            return self._labels.get(value.session_uid, value.name)
        if isinstance(value, bpy.types.bpy_struct):
            return getattr(value, "name", None)
        if isinstance(value, set):
            return sorted(value)
        if isinstance(value, str | bytes) or not hasattr(value, "__len__"):
            return value
        return [self._plain(part) for part in value]
