"""Switches that keep an object out of the render, or put in one that the viewport does not show."""

from collections.abc import Iterator
from typing import Any

import bpy

from ....findings.wording import listed, quoted
from ....inspection.dependencies import object_settings
from ....inspection.framing import EFFECT
from ....inspection.shading import emission
from ...rendering.stills import is_fog
from ..changes import setting, settings
from ..contents import Contents
from ..suspect import Bar, Suspect

_WIRES = ("WIRE", "BOUNDS")
_REFERENCES = ("OBJECT", "COLLECTION")


def suspects(contents: Contents) -> Iterator[Suspect]:
    helpers = _helpers(contents)
    for layer in [contents.layer] if contents.layer in contents.layers else contents.layers[:1]:
        yield from _collections(contents, layer, helpers)
    for item in (item for item in (*contents.shapes, *contents.instanced) if item.instance_type == "COLLECTION"):
        held = item.instance_collection
        for collection in (each for each in (held, *held.children_recursive) if each.hide_render) if held else ():
            fault = f"The collection {quoted(collection)}, which {quoted(item)} instances, is disabled in renders."
            changes, bar = (
                settings(collection, hide_render=False),
                Bar.ASKED if collection.hide_viewport else Bar.VISIBLE,
            )
            yield Suspect("collection_off", collection, fault, "Enable it in renders", changes, bar, "empty", [item])
    lamps = [item for item in contents.shares if item.type == "LIGHT"]
    for item in (*lamps, *contents.shapes, *contents.instanced):
        if item.hide_render:
            yield _disabled(contents, item, helpers)
        elif item.type != "LIGHT":
            yield from _masks(contents, item)
    cutters = {getattr(modifier, "object", None) for item in contents.shapes for modifier in item.modifiers}
    for item in (*contents.lamps, *contents.rendered):
        if item in contents.shares:
            yield from _unexpected(item, is_cutter=item in cutters)
    for item in contents.shapes:
        if item.parent and item.parent.instance_type in ("VERTS", "FACES"):
            fault = f"{quoted(item)} is instanced by its parent {quoted(item.parent)}, so only the copies render."
            changes, remedy = settings(item.parent, instance_type="NONE"), "Switch the parent's instancing off"
            yield Suspect("only_instanced", item, fault, remedy, changes, Bar.ASKED, "empty")
    for item in bpy.data.objects:
        if item.type == "MESH" and not item.users_scene and not item.users_collection and not item.library:
            fault = f"{quoted(item)} is in no collection of any scene, so it does not render."
            yield Suspect("not_in_scene", item.name, fault, "Link it to a collection", [], Bar.HINT, "empty")


def _helpers(contents: Contents) -> set[Any]:
    """Objects that shape others, such as cutters, cages and the sources of instances."""
    found = {item for item in contents.shapes if item.display_type in _WIRES}
    for item in contents.shares:
        found.update(getattr(owner, name) for owner, name in object_settings(item) if owner in item.modifiers[:])
        found.update(bone.custom_shape for bone in (item.pose.bones if item.pose else ()))
        for modifier in item.modifiers:
            group = getattr(modifier, "node_group", None)
            inputs = (socket for node in group.nodes for socket in node.inputs) if group else ()
            used = [getattr(socket, "default_value", None) for socket in inputs if socket.type in _REFERENCES]
            for each in (*used, getattr(modifier, "collection", None)):
                found.update(each.all_objects if isinstance(each, bpy.types.Collection) else [each])
    for particles in bpy.data.particles:
        collection = particles.instance_collection
        found.update([particles.instance_object, *(collection.all_objects if collection else ())])
    return found


def _symptoms(items: list[Any]) -> str:
    return "empty unlike black" if any(item.type == "LIGHT" or _glows(item) for item in items) else "empty unlike"


def _glows(item: Any) -> bool:
    return any(slot.material and emission(slot.material) for slot in item.material_slots)


def _collections(contents: Contents, layer: Any, helpers: set[Any]) -> Iterator[Suspect]:
    # A layer's collections cannot tell their own paths.
    entries = [(layer.layer_collection, f"{layer.path_from_id()}.layer_collection")]
    for entry, path in entries:  # The list grows.
        entries += [(child, f"{path}.children[{index}]") for index, child in enumerate(entry.children)]
    for entry, path in entries[1:]:
        collection = entry.collection
        items = [item for item in collection.all_objects if item.type not in ("CAMERA", "ARMATURE")]
        if not items:
            continue
        name, held, explains = quoted(collection), listed(items), _symptoms(items)
        is_expected = any(item.visible_get() and item not in helpers for item in items)
        bar = Bar.VISIBLE if is_expected else Bar.ASKED
        if collection.hide_render:
            fault = f"The collection {name}, which holds {held}, is disabled in renders."
            changes, remedy = settings(collection, hide_render=False), "Enable it in renders"
            # What the artist has hidden must not come to light with the rest.
            if is_expected and (hidden := [item for item in items if not (item.visible_get() or item.hide_render)]):
                changes += [change for item in hidden for change in settings(item, hide_render=True)]
                remedy += f", without the hidden {listed(hidden)}"
            yield Suspect("collection_off", collection, fault, remedy, changes, bar, explains, items)
        for switch, words in (("exclude", "excluded"), ("holdout", "a holdout"), ("indirect_only", "Indirect Only")):
            if getattr(entry, switch):
                fault = f"The collection {name}, which holds {held}, is {words} in the view layer {quoted(layer)}."
                changes = setting(contents.scene, f"{path}.{switch}", False)
                # With several layers, these switches are how a picture is split up for compositing.
                bar = bar if len(contents.layers) == 1 else Bar.ASKED
                remedy = "Render the collection normally"
                yield Suspect(f"collection_{switch}", collection, fault, remedy, changes, bar, explains, items)


def _disabled(contents: Contents, item: Any, helpers: set[Any]) -> Suspect:
    is_shown = item.visible_get() if item in contents.shares else not item.hide_viewport
    but = ", although the viewport shows it" if is_shown else ""
    fault = f"{quoted(item)} is disabled in renders (hide_render){but}."
    bar = Bar.VISIBLE if is_shown and item not in helpers else Bar.ASKED
    changes = settings(item, hide_render=False)
    return Suspect("hidden_in_render", item, fault, "Enable it in renders", changes, bar, _symptoms([item]))


def _masks(contents: Contents, item: Any) -> Iterator[Suspect]:
    name = quoted(item)
    if item.is_holdout:
        fault, changes = f"{name} is a holdout, so it renders as a hole.", settings(item, is_holdout=False)
        bar = Bar.SPOILS if contents.scene.render.film_transparent else Bar.VISIBLE
        yield Suspect("holdout", item, fault, "Switch its Holdout off", changes, bar, "empty black")
    if item.is_shadow_catcher and contents.engine == "CYCLES":
        fault = f"{name} is a shadow catcher, so only the shadows on it render."
        bar = Bar.ASKED if item in contents.shares and contents.is_floor(item) else Bar.VISIBLE
        changes = settings(item, is_shadow_catcher=False)
        yield Suspect("shadow_catcher", item, fault, "Switch its Shadow Catcher off", changes, bar, "empty")
    if not item.visible_camera:
        fault = f"Ray Visibility > Camera is off for {name}, so only its shadow and reflections render."
        shapes_light = EFFECT in item or _glows(item) or min(item.dimensions) < 0.02 * max(item.dimensions)
        changes, bar = settings(item, visible_camera=True), Bar.ASKED if shapes_light else Bar.VISIBLE
        yield Suspect("hidden_from_camera", item, fault, "Show it to the camera", changes, bar, "empty")
    has_instances = item.type == "MESH" and (item.is_instancer or item.particle_systems)
    if has_instances and item.show_instancer_for_viewport and not item.show_instancer_for_render:
        fault = f"Show Emitter is off in renders for {name}, so only its particles or instances render."
        changes = settings(item, show_instancer_for_render=True)
        yield Suspect("emitter_hidden", item, fault, "Show the emitter", changes, Bar.ASKED, "empty unlike")


def _unexpected(item: Any, *, is_cutter: bool) -> Iterator[Suspect]:
    if not item.visible_get():
        fault = f"{quoted(item)} is hidden in the viewport, but still renders."
    elif item.display_type in _WIRES and item.type == "MESH" and not (is_fog(item) or EFFECT in item):
        fault = f"The viewport shows {quoted(item)} only as a wireframe, as for a cutter, but it renders solid."
    else:
        return
    # Heavy objects are often shown as boxes, or as wires, to keep the viewport quick.
    bar = Bar.VISIBLE if is_cutter or not item.visible_get() else Bar.SPOILS
    changes, explains = settings(item, hide_render=True), "extra unlike empty black white"
    yield Suspect("hidden_but_renders", item, fault, "Disable it in renders", changes, bar, explains)
