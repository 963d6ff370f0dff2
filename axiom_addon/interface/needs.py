"""What a place needs before Blender shows it, such as a mode or a render engine."""

from collections.abc import Iterable

import bpy

from . import members
from .editors import State, all_states, object_mode
from .members import Member
from .places import Place, translated
from .situation import ENGINE, STATE, Options
from .stand_ins import ADDED
from .walking import engines

_MOST_LISTED = 4
# The pointers that the artist sets by adding something. Most others are always set.
_ADDED_POINTERS = ("Object.rigid_body", "Object.rigid_body_constraint", "Scene.rigidbody_world")


def either(names: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(names))


def _setting(key: str) -> Member | None:
    owner, _, name = key.partition(".")
    return members.member(kind, name) if (kind := getattr(bpy.types, owner, None)) else None


def _item_names(setting: Member | None, values: Iterable[str]) -> str:
    assert setting
    names = (setting.items[value][0] if value in setting.items else value.title() for value in values)
    return either(translated(name, setting.translation_context).seen for name in names)


def mode_names(modes: Iterable[str]) -> str:
    return _item_names(_setting("Object.mode"), modes)


def type_names(types: Iterable[str]) -> str:
    return _item_names(_setting("Object.type"), types)


def engine_names(identifiers: Iterable[str]) -> str:
    return either(engines().get(engine, engine) for engine in identifiers)


def of_the_space(place: Place) -> dict[str, list[object]]:
    """What the editor itself must be set to, or have open."""
    settings = {key: _setting(key) for key in place.needs if key.startswith(f"{place.editor.space}.")}
    return {
        setting.identifier: list(place.needs[key])
        for key, setting in settings.items()
        if setting and (setting.kind == "ENUM" or (setting.kind == "POINTER" and not setting.is_readonly))
    }


def modes_and_types(place: Place) -> tuple[list[str], list[str]]:
    """The values of `Object.mode` and `Object.type` that show the place. A list is empty if any will do."""
    states: tuple[State, ...] = place.needs[STATE]
    types, every = list(dict.fromkeys(kind for kind, _ in states)), all_states()
    modes = list(dict.fromkeys(object_mode(mode) for _, mode in states))
    # One type short is a type that an add-on or a version forgot, and nothing that the artist needs to hear of.
    is_any_type = len(types) >= len({kind for kind, _ in every}) - 1
    is_any_mode = all(state in states for state in every if state[0] in types)
    return [] if is_any_mode else modes, [] if is_any_type else types


def _setting_need(key: str, values: tuple[object, ...], place: Place) -> str:
    name = key.partition(".")[2]
    if key.startswith("Context."):
        return translated(name.replace("_", " ").title()).seen if name in ADDED and values == (True,) else ""
    if not (setting := _setting(key)):
        return ""
    if key == "Modifier.type" and len(values) == 1:
        return f"the {_item_names(setting, map(str, values))} modifier"
    if key == "VertexGroups.active" and values == (True,):
        return "a vertex group"
    label = translated(setting.name, setting.translation_context).seen
    if setting.kind == "POINTER":
        is_added = key in _ADDED_POINTERS or (setting.owner == place.editor.space and not setting.is_readonly)
        return label if is_added and values == (True,) else ""
    usual = place.editor.facts.get(name, setting.options) if setting.owner == place.editor.space else setting.options
    is_the_editors = setting.owner == place.editor.space
    if setting.is_readonly or len(values) > _MOST_LISTED or (usual[0] in values and values[1:] and not is_the_editors):
        return ""
    if setting.kind == "BOOLEAN":
        return f"{label} on" if values == (True,) and not usual[0] and "expanded" not in name else ""
    return f"{label}: {_item_names(setting, map(str, values))}"


def needs_in_words(place: Place) -> list[str]:
    _, types = modes_and_types(place)
    found = [f"an active object of type {type_names(types)}" if 0 < len(types) <= _MOST_LISTED else ""]
    found.append(place.also_needs)
    if len(place.needs[ENGINE]) < len(engines()):
        found.append(f"the render engine {engine_names(place.needs[ENGINE])}")
    if "entry" in place.show:
        found.append(f"the {place.path[1].seen} {place.show['tab'].lower().replace('_', ' ')}")
    found += [_setting_need(key, values, place) for key, values in place.needs.items() if key not in (STATE, ENGINE)]
    return list(dict.fromkeys(filter(None, found)))


def united(first: Options, second: Options) -> Options:
    """The needs of a place that is drawn in two ways, as by a panel of Cycles and one of EEVEE."""
    return {key: tuple(dict.fromkeys((*values, *second[key]))) for key, values in first.items() if key in second}
