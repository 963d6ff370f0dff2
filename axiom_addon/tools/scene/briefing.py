"""What a model would otherwise spend its first reply on: reading the things that the request is about."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import bpy

from ....core.replacing import page_of as page_of_text
from ....core.report import Json
from ....safety.credentials import holds_credentials
from ....safety.truncation import size_of
from ...inspection.animation import has_animation
from ...inspection.details.actions import actions_part
from ...inspection.details.object_animation import animation_part
from ...inspection.details.paging import few, page_of
from ...inspection.geometry import has_geometry
from ...inspection.meshes import is_plain
from ...inspection.named import NamesInWords
from ...inspection.values import present
from ...jobs.files.textures import images_of, materials_of
from ..files.external import external_files
from ..nodes.reading import describe_link_state, describe_node
from ..nodes.trees import arguments_for
from .reading import describe_with_inputs

_MAX_BYTES = 14_000
# Send waits for this. It is checked between two readings, in processor time, so that a busy machine reads no less.
_SECONDS = 0.25
_MAX_OBJECTS = 6
_MAX_VERTICES = 200_000
_MAX_NODES = 40
_MAX_ACTIONS = 15
_TEXT_BYTES = 6_000
# In a scene as small as Blender's first, the summary tells enough of an object that has none of these.
_FEW_OBJECTS = 3
_TELLING = frozenset(("animation", "bones", "shape_keys", "vertex_groups", "modifiers", "constraints"))

# A heading such as "object Rig", and what reads that thing.
_Reading = tuple[str, Callable[[], Json | None]]


def briefing(request: str, selected: list[Any], left_out: list[Any]) -> Json:
    """By heading, the likeliest first. What does not fit, or takes too long, is left to the model's own calls."""
    found: Json = {}
    room, give_up_at = _MAX_BYTES, time.thread_time() + _SECONDS
    with suppress(Exception):  # An aid must not stop the request. The model's own call would report the fault.
        for heading, read in _readings(NamesInWords(request), selected, left_out):
            content = heading not in found and read()
            if content and size_of(content) <= room and not holds_credentials(content):
                found[heading] = content
                room -= size_of(content)
            if time.thread_time() > give_up_at:
                break
    return found


def _readings(names: NamesInWords, selected: list[Any], left_out: list[Any]) -> Iterator[_Reading]:
    data: Any = bpy.data

    def wholly_named(datablocks: Any) -> list[Any]:
        return [datablocks[name] for name, share in names.among(datablocks.keys()).items() if share == 1]

    # A script is private enough that only its exact name will do, and one that is no plain word.
    for text in data.texts:
        if text.name.endswith(".py") and names.has_exactly(text.name):
            yield f"text {text.name}", partial(page_of_text, text.as_string(), 1, _TEXT_BYTES)
    objects = [
        item for item in _likely_objects(names, selected, wholly_named(data.collections)) if item not in left_out
    ]
    for item in objects:
        yield f"object {item.name}", partial(_object, item)
    yield "missing images", partial(_missing_images, objects)
    materials, groups = wholly_named(data.materials), wholly_named(data.node_groups)
    groups += [entry.node_group for item in objects for entry in item.modifiers if entry.type == "NODES"]
    for material in materials:
        yield f"material {material.name}", partial(_material, material)
    for group in filter(None, groups):
        yield f"nodes {group.name}", partial(_nodes, group, group)
    if wholly_named(data.actions) or any(has_animation(item) for item in objects):
        yield "actions", lambda: page_of(actions_part(""), 0, _MAX_ACTIONS)


def _likely_objects(names: NamesInWords, selected: list[Any], collections: list[Any]) -> list[Any]:
    scene: Any = bpy.context.scene
    shares = names.among(scene.objects.keys())
    named = [scene.objects[name] for name in sorted(shares, key=lambda name: -shares[name])[:_MAX_OBJECTS]]
    members = [item for collection in collections for item in collection.objects[: 10 * _MAX_OBJECTS]]
    members.sort(key=lambda item: -len(item.modifiers) - has_animation(item))
    # A character is seldom called by its objects' names, but "she" or "the arm".
    has_characters = bpy.data.armatures or bpy.data.shape_keys
    characters = filter(_is_posable, scene.objects) if has_characters else ()
    chosen = dict.fromkeys([*selected[: _MAX_OBJECTS // 2], *named, *islice(characters, 2), *members])
    return list(filter(_is_quick_to_read, chosen))[:_MAX_OBJECTS]


def _is_posable(item: Any) -> bool:
    return item.type == "ARMATURE" or bool(getattr(item.data, "shape_keys", None))


def _is_quick_to_read(item: Any) -> bool:
    """A hidden object with modifiers would have to be evaluated first."""
    is_heavy = item.type == "MESH" and len(item.data.vertices) > _MAX_VERTICES
    return not is_heavy and (item.visible_get() or is_plain(item) or not has_geometry(item))


def _object(item: Any) -> Json | None:
    described = describe_with_inputs(item)
    if len(bpy.data.objects) <= _FEW_OBJECTS and not (
        _TELLING.intersection(described["details"]) or "build" in described
    ):
        return None
    channels = has_animation(item) and page_of(animation_part(item), 0).get("active_channels")
    return described | present({"channels": channels and few(channels, limit=8)})


def _material(material: Any) -> Json:
    tree = material.node_tree
    # A shader alone is told by the object's colours.
    nodes = _nodes(material, tree) if tree and len(tree.nodes) > 2 else None
    return {"used_by": few(_users_of(material), limit=20), **(nodes or {})}


def _users_of(material: Any) -> list[str]:
    """The objects that show it: in a slot, through Geometry Nodes, or as instances of a collection."""
    data: Any = bpy.data
    users = data.user_map(key_types={"MATERIAL", "NODETREE"}, value_types={"NODETREE", "OBJECT"})
    reached = [material]
    for used in reached:  # The list grows, through nested groups up to the objects.
        reached += users.get(used, set()).difference(reached)
    by_nodes = {user for user in reached if isinstance(user, bpy.types.Object)}
    direct = by_nodes | {
        item for item in data.objects if any(slot.material == material for slot in item.material_slots)
    }
    homes = {home for home in data.collections if not direct.isdisjoint(home.all_objects)}
    instancers = [item for item in data.objects if item.is_instancer and item.instance_collection in homes]
    return sorted(item.name for item in direct) + sorted(f"{item.name} (an instance)" for item in instancers)


def _missing_images(objects: list[Any]) -> Json:
    images = {image for material in materials_of(objects) for image in images_of(material)}
    return {file.owner.name: file.stored for file in external_files(list(images)) if file.missing}


def _nodes(owner: Any, tree: Any) -> Json | None:
    if not 0 < len(tree.nodes) <= _MAX_NODES:
        return None
    return {
        "for_node_tools": arguments_for(owner, tree),
        "nodes": list(map(describe_node, tree.nodes)),
        "links": list(map(describe_link_state, tree.links)),
    }
