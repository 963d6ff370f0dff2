"""Reads from the scene what a deed's words are about. An empty answer means that the words do not apply."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...inspection.animation import action_curves
from ...inspection.snapshot import Snapshot


class Subject(NamedTuple):
    item: Any
    # What the pattern's group matched, such as the names of modifiers.
    keys: list[str]
    before: Snapshot


def _title(word: str) -> str:
    return word.replace("_", " ").title()


def _types(items: Any, keys: list[str]) -> list[str]:
    found = filter(None, map(items.get, keys))
    return [item.bl_rna.properties["type"].enum_items[item.type].name for item in found]


def _new_materials(subject: Subject) -> list[str]:
    """Those that the object did not have in any slot."""
    states, item = subject.before.datablocks, subject.item
    own = states.get(item.session_uid)
    holders = [state for state in (own, own and states.get(own.data or 0)) if state]
    had = {value for state in holders for path, value in state.values.items() if path[:1] == ("mat",)}
    materials = (slot.material for slot in item.material_slots)
    return [material.name for material in materials if material and material.session_uid not in had]


def _animations(subject: Subject) -> list[Any]:
    data = getattr(subject.item, "data", None)
    holders: tuple[Any, ...] = (
        subject.item,
        data,
        *(getattr(owner, "node_tree", None) for owner in (subject.item, data)),
    )
    return [holder.animation_data for holder in holders if getattr(holder, "animation_data", None)]


def _new_actions(subject: Subject) -> list[str]:
    """Those that have keys."""
    actions, known = (animation.action for animation in _animations(subject)), subject.before.names["actions"]
    return [action.name for action in actions if action and action.session_uid not in known and action_curves(action)]


def _new_collections(subject: Subject) -> list[str]:
    known = subject.before.names["collections"]
    return [
        collection.name
        for collection in subject.item.users_collection
        if str(uid := collection.session_uid) in subject.keys or not (uid in known or collection.is_embedded_data)
    ]


def _old_name(subject: Subject) -> list[str]:
    names = (known.get(subject.item.session_uid) for known in subject.before.names.values())
    return [name for name in names if name and name != subject.item.name]


def _labels(subject: Subject) -> list[str]:
    data: Any = getattr(subject.item, "data", None)
    owners = [owner.bl_rna.properties for owner in (subject.item, data) if hasattr(owner, "bl_rna")]
    return [next((known[key].name for known in owners if key in known), _title(key)) for key in subject.keys]


READERS: dict[str, Callable[[Subject], list[str]]] = {
    "keys": lambda subject: subject.keys,
    "labels": _labels,
    "modifier types": lambda subject: _types(subject.item.modifiers, subject.keys),
    "constraint types": lambda subject: _types(subject.item.constraints, subject.keys),
    "new materials": _new_materials,
    "first keys": _new_actions,
    "parent": lambda subject: [subject.item.parent.name] if subject.item.parent else [],
    "collections": _new_collections,
    "old name": _old_name,
    "drivers": lambda subject: [curve.data_path for found in _animations(subject) for curve in found.drivers],
    "shape keys": lambda subject: subject.item.data.shape_keys.key_blocks.keys()[1:],
    "UV maps": lambda subject: [key for key in subject.keys if key in subject.item.data.uv_layers],
    "color attributes": lambda subject: [key for key in subject.keys if key in subject.item.data.color_attributes],
    "camera": lambda subject: [subject.item.camera.name],
    "hidden": lambda subject: [] if subject.item.visible_get() else ["hidden"],
    "visible": lambda subject: ["visible"] if subject.item.visible_get() else [],
    "not rendered": lambda subject: ["hidden"] if subject.item.hide_render else [],
    "frame": lambda subject: [str(subject.item.frame_current)],
    "frame range": lambda subject: [f"{subject.item.frame_start}\N{EN DASH}{subject.item.frame_end}"],
}
# These give Blender's own terms, which it can translate.
BLENDERS_TERMS = ("labels", "modifier types", "constraint types")
