"""Choosing the objects that an export takes, and saying why it leaves the others."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import bpy

from ...inspection.visibility import in_collections_without
from ...jobs.files.companions import engine_of, level_of, model_of
from ...jobs.files.contents import cutters_of, is_outline, rigs_of
from ...jobs.files.formats import Format
from ..common.arguments import find_object, with_descendants

_REMEDY = "To export one, name it in object_names."


@dataclass
class Choice:
    items: list[Any] = field(default_factory=list)
    # The names of the others, by the reason.
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Colliders and levels of detail that are taken although they are hidden, or were not named.
    companions: list[Any] = field(default_factory=list)


def choose_objects(names: list[str] | None, entry: Format, *, with_colliders: bool = True) -> Choice:
    """The named objects with their children, or else all that are visible, and the rigs that these need."""
    scene: Any = bpy.context.scene
    layer: Any = bpy.context.view_layer
    layer.update()
    named = dict.fromkeys(map(find_object, names or ()))
    candidates = with_descendants(list(named)) if named else list(scene.objects)
    rendered = {item for item in in_collections_without("hide_render", layer.layer_collection) if not item.hide_render}
    cutters = {cutter for item in scene.objects for cutter in cutters_of(item)}

    def reason_to_skip(item: Any) -> str | None:
        is_shown = item in rendered and item.visible_get()
        if item in named:
            return None
        if item in cutters and (not is_shown or is_outline(item)):
            return "They are cutters of Boolean modifiers."
        if not with_colliders and engine_of(item):
            return "They are colliders, and the argument colliders is false."
        if item not in rendered and level_of(item):
            return "They are levels of detail, which engines read only from FBX, with their model."
        if item.parent and item.parent.instance_type in ("VERTS", "FACES"):
            return "Only their instances render."
        if item not in rendered:
            return f"They do not render. {_REMEDY}"
        if not named and not is_shown:
            return f"They are hidden in the viewport. {_REMEDY}"
        if not named and item.type in ("CAMERA", "LIGHT"):
            return f"Cameras and lights are exported only on request. {_REMEDY}"
        return None

    reasons = {item: reason_to_skip(item) for item in candidates}
    choice = Choice([item for item in candidates if not reasons[item]])
    taken = set(choice.items)
    for item in (item for item in scene.objects if item not in taken and item not in cutters):
        engine = engine_of(item)
        if engine and with_colliders and entry.name in (("FBX",) if engine == "UNITY" else ("glTF", "FBX")):
            if (model := model_of(item)) in taken or not (model or named):
                choice.companions.append(item)
        elif not engine and entry.name == "FBX" and model_of(item) in taken:
            choice.companions.append(item)
    choice.items += choice.companions
    taken.update(choice.companions)
    for item in choice.items:  # The list grows, since what an object needs may need more.
        parent = item.parent
        only_places = parent and parent.type in ("EMPTY", "ARMATURE") and not parent.is_instancer and parent in reasons
        for needed in (*rigs_of(item), *([parent] if only_places or (parent and item.parent_bone) else [])):
            if needed not in taken:
                taken.add(needed)
                choice.items.append(needed)
    for item, reason in reasons.items():
        if reason and item not in taken:
            choice.skipped[reason].append(item.name)
    return choice
