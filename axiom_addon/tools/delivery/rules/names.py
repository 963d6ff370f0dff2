"""The names of objects."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import bpy

from .....core.delivery_targets import ENGINES, REAL_TIME, TARGET_NAMES
from ....findings.wording import quoted
from ....jobs.files.companions import MAX_NAME_BYTES
from ....jobs.files.contents import rigs_of
from ..contents import Delivery
from ..fixes import calling
from . import Flaw, rule

# Engines read these as parts of a path or a namespace, or refuse them in the name of an asset's file.
_UNSAFE = re.compile(r'[:/\\|"*?<>@%\x00-\x1f]|^\s+|\s+$')
_DEFAULT_NAME = re.compile(r"(Cube|Plane|Circle|Sphere|Icosphere|Cylinder|Cone|Torus|Grid|Suzanne|Text)(\.\d+)?")
_GODOT_HINT = re.compile(r"_(noimp|col|convcol|rigid|vehicle|wheel|occ)$", re.IGNORECASE)


def _renamed(delivery: Delivery, item: Any, wanted: str, taken: set[str], message: str) -> Flaw:
    """`taken` gains the new name, so that the fixes of one rule can run together."""
    suffix = delivery.limits.mesh_suffix if wanted.endswith(delivery.limits.mesh_suffix) else ""
    numbered = (f"{wanted.removesuffix(suffix)}_{number}{suffix}" for number in itertools.count(2))
    taken.add(name := next(name for name in itertools.chain([wanted], numbered) if name not in taken))
    # A collider or a level that is no child of its model is tied to it only by the name.
    is_tied = any(other.parent != item for other in delivery.companions.get(item, ()))
    if len(name.encode()) > MAX_NAME_BYTES or is_tied or item.override_library:
        return Flaw(item, f"{message} Rename it, with any colliders and levels of detail.")
    fix = calling("Rename it", "rename_objects", object_names=[item.name], new_names=[name])
    return Flaw(item, f"{message} Call it {quoted(name)}.", fix)


@rule("unsafe_name", *REAL_TIME)
def unsafe_names(delivery: Delivery) -> Iterator[Flaw]:
    taken = set(bpy.data.objects.keys())
    for item in delivery.models:
        if found := _UNSAFE.search(item.name):
            message = f"The name {quoted(item)} has {quoted(found[0])} in it, which other programs change or misread."
            yield _renamed(delivery, item, _UNSAFE.sub("_", item.name.strip()) or "Model", taken, message)
        elif delivery.target == "GODOT" and (found := _GODOT_HINT.search(item.name)):
            message = f"Godot takes {quoted(found[0])} in {quoted(item)} as an order to import it as something else."
            yield replace(_renamed(delivery, item, f"{item.name}_mesh", taken, message), is_mild=True)


@rule("naming_convention", *REAL_TIME)
def naming_convention(delivery: Delivery) -> Iterator[Flaw]:
    limits, taken = delivery.limits, set(bpy.data.objects.keys())
    for item in (item for item in delivery.models if item.type == "MESH"):
        prefix = (rigs_of(item) and limits.skinned_prefix) or limits.mesh_prefix
        name = item.name.removesuffix("_LOD0")
        if not (name.startswith(prefix) and name.endswith(limits.mesh_suffix)):
            bare = name.removeprefix(prefix).removeprefix(limits.mesh_prefix).removesuffix(limits.mesh_suffix)
            message = f"{quoted(item)} is not named as {quoted(f'{prefix}Name{limits.mesh_suffix}')}."
            yield _renamed(delivery, item, f"{prefix}{bare}{limits.mesh_suffix}", taken, message)


@rule("default_name", *ENGINES, weight="info")
def default_names(delivery: Delivery) -> Iterator[Flaw]:
    for item in delivery.models:
        if _DEFAULT_NAME.fullmatch(item.name):
            where = TARGET_NAMES[delivery.target]
            yield Flaw(item, f"{quoted(item)} still has Blender's name, and will have it in {where}. Rename it.")
