"""Finds properties and enum values by the words that Blender's interface shows for them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from . import rna as types

_DATA_TYPES = ("Mesh", "Camera", "PointLight", "AreaLight", "SpotLight", "SunLight", "TextCurve", "Armature")
_MAX_FOUND = 2
# What a panel shows where neither RNA's label nor its tooltip has the word.
_PANEL_LABELS = {"shadow_soft_size": "Radius"}


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def _data_types() -> list[Any]:
    return [getattr(bpy.types, name).bl_rna for name in _DATA_TYPES]


def parts_of(rna: Any, owner: Any = None) -> Iterator[tuple[str, Any]]:
    """Yields the name and type of what each pointer leads to. Without the live `owner`, data may be of any type."""
    for prop in rna.properties:
        if prop.type != "POINTER" or prop.identifier in ("rna_type", "original", "parent"):
            continue
        if prop.identifier != "data":
            yield prop.identifier, prop.fixed_type
        elif owner is None:
            yield from (("data", kind) for kind in _data_types())
        elif data := getattr(owner.data, "bl_rna", None):
            yield "data", data


def labelled(wanted: str, kinds: Iterable[Any], owner: Any = None) -> list[str]:
    """Returns the paths of the properties that go by these words, in one of these types or one pointer further on.

    A panel often shows other words than RNA's label, such as Amount for a bevel's width. The tooltip then has them.
    """
    kinds, words = list(kinds), words_of(wanted[:100])
    if kinds[0].identifier == "ID":  # An object's data.
        kinds = _data_types()
    own = [(prop.identifier, prop) for rna in kinds for prop in _properties(rna)]
    parts = {step: part for rna in kinds for step, part in parts_of(rna, owner) if not _is_datablock(part)}
    data = [(step, part) for step, part in parts_of(kinds[0], owner) if step == "data"]
    # A single word is in many labels and tooltips. Those count only if no property here has the word in its name.
    is_phrase = len(words) > 1
    is_telling = is_phrase or not any(set(words) <= set(words_of(path)) for path, _ in own)
    steps = [*data, *parts.items()] if is_telling else data
    further = [(f"{step}.{prop.identifier}", prop) for step, part in steps for prop in _properties(part)]
    rankings = (
        (path for path, prop in own if has_label(prop, wanted)),
        (path for path, prop in further if prop.identifier == wanted or has_label(prop, wanted)),
        _described(words, own) if is_telling else (),
        _described(words, further) if is_phrase else (),
    )
    found = (list(dict.fromkeys(paths)) for paths in rankings if words)
    return next(filter(None, found), [])[:_MAX_FOUND]


def _is_datablock(rna: Any) -> bool:
    return "ID" in types.lineage(rna)


def _properties(rna: Any) -> list[Any]:
    # The types of light have one setting under several labels: Power and Strength.
    relatives = types.subtypes(rna.base) if rna.base and rna.base.identifier == "Light" else []
    found = (prop for kind in (rna, *relatives) for prop in kind.properties)
    return [prop for prop in found if not prop.is_readonly and prop.identifier in rna.properties]


def has_label(prop: Any, wanted: str) -> bool:
    label, words = words_of(_PANEL_LABELS.get(prop.identifier, prop.name)), words_of(wanted[:100])
    return sorted(label) == sorted(words) or "".join(label) == "".join(words)


def _described(words: list[str], properties: list[tuple[str, Any]]) -> Iterator[str]:
    """Yields the properties whose tooltip has the words at or near its start, where it names its subject."""
    opening = re.compile(rf"(\w+ ){{0,2}}?{'[ -]?'.join(words)}\b", re.IGNORECASE)
    places = [(found.end(), path) for path, prop in properties if (found := opening.match(prop.description))]
    yield from (path for _, path in sorted(places, key=lambda place: place[0]))


def enum_labels(prop: Any) -> dict[str, str]:
    return {item.name: item.identifier for item in prop.enum_items_static}


def matching(word: str, names: Iterable[str]) -> str | None:
    """Returns the name that differs from `word` at most in its case and its separators."""
    names = list(names)
    return word if word in names else next((name for name in names if _plain(name) == _plain(word)), None)


def _plain(text: str) -> str:
    return re.sub(r"[ _]|(?<=\w)-", "", text.casefold())  # A sign in front stays, since -X is not X.


def enum_value(word: str, owner: Any, name: str) -> str:
    """Returns the value of the owner's enum that has `word` as its identifier or its label, or else `word` itself."""
    prop = owner.bl_rna.properties[name]
    labels = {item.name: item.identifier for item in prop.enum_items}
    found = matching(word, labels.values()) or labels.get(matching(word, labels) or "")
    # RNA has no labels for the values that Blender adds while it runs, such as units and engines.
    return found or matching(word, () if prop.is_enum_flag else types.available_values(owner, name)) or word
