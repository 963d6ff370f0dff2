"""Reading and setting Blender's properties by path, in metres and degrees, under the script guard's rules."""

import ast
import re
from dataclasses import dataclass
from typing import Any

import bpy

from ....core.colors import parse_color
from ....core.errors import AxiomError
from ....core.report import Json
from ....core.text_arguments import typed_arguments
from ...bpy_api import remedies
from ...bpy_api.labels import enum_value
from ...bpy_api.rna import refused_enum
from ...execution.blender_guard import BlenderGuard
from ...execution.call import current_call
from ...execution.schema import Between, check, schema_of
from ...inspection.datablocks import data_kinds
from ...inspection.values import in_tool_units, unit_factor
from .arguments import find_in, to_change

_MAX_PATH_CHARACTERS = 500
_COMPONENTS = {"x": 0, "y": 1, "z": 2, "r": 0, "g": 1, "b": 2, "a": 3}
_PLAIN_TYPES: dict[str, Any] = {"BOOLEAN": bool, "INT": int, "FLOAT": float, "STRING": str}


@dataclass(frozen=True)
class Property:
    owner: Any
    name: str
    # One component of an array, or None for all of it.
    index: int | None = None

    @property
    def rna(self) -> Any:
        return self.owner.bl_rna.properties[self.name]

    @property
    def factor(self) -> float:
        return unit_factor(self.rna)

    def read(self) -> Any:
        value = getattr(self.owner, self.name)
        return in_tool_units(value if self.index is None else value[self.index], self.rna, self.factor)

    def write(self, value: Any) -> None:
        if self.owner.is_property_readonly(self.name) or self.rna.type == "COLLECTION":
            raise AxiomError(f"{self.name} of {self.owner.bl_rna.name} cannot be set.")
        to_change(self.owner.id_data)
        target = BlenderGuard(current_call(), frozenset()).check_writing(self.owner, self.name)
        stored = self.stored(value)
        try:
            if self.index is None:
                setattr(target, self.name, stored)
            else:
                getattr(self.owner, self.name)[self.index] = stored
        except (TypeError, ValueError, RuntimeError) as error:  # Such as an enum whose choices depend on the scene.
            # Blender's own words stay: they list the choices, and tell a rehearsal that an add-on may be missing.
            cause, refused = str(error).rpartition(": ")[2].strip().rstrip("."), refused_enum(str(error))
            remedy = remedies.for_refused_choice(self.owner, self.name, *refused) if refused else ""
            raise AxiomError(f"{self.name} cannot be {value!r:.100}: {cause}. {remedy}".strip()) from None
        if self.rna.type == "POINTER" and getattr(self.owner, self.name) != stored:
            raise AxiomError(f"Blender does not accept {value!r:.100} as {self.name} here.")

    def stored(self, value: Any) -> Any:
        """Converts `value` to what Blender stores. Refuses a number out of range, which Blender would clamp."""
        rna = self.rna
        if rna.type == "POINTER":
            return self._datablock(check(value, str, self.name))
        if rna.type == "ENUM" and rna.is_enum_flag:
            return set(map(self._choice, check(value, list[str], self.name)))
        if rna.type == "ENUM":
            return self._choice(value)
        if self.index is not None or not getattr(rna, "is_array", False):
            return self._plain(value)
        length = len(getattr(self.owner, self.name))
        is_color = rna.subtype in ("COLOR", "COLOR_GAMMA")
        if is_color and isinstance(value, str):
            return parse_color(value)[:length]
        parts = list(value) if isinstance(value, list | tuple) else [value] * length
        if is_color and len(parts) == 3 and length == 4:
            parts.append(1.0)
        if len(parts) != length:
            raise AxiomError(f"{self.name} takes {length} values, not {len(parts)}.")
        return [self._plain(part) for part in parts]

    def _plain(self, value: Any) -> Any:
        rna, kind = self.rna, _PLAIN_TYPES[self.rna.type]
        value = typed_arguments(value, schema_of(kind))  # Until here, "0.5" might have been meant as text.
        value = check(bool(value) if kind is bool and value in (0, 1) else value, kind, self.name)
        if kind in (bool, str):
            return value
        low, high = rna.hard_min / self.factor, rna.hard_max / self.factor
        if not low - abs(low) * 1e-6 <= value <= high + abs(high) * 1e-6:
            raise AxiomError(f"{self.name} must be from {Between(low, high)}, not {value:g}.")
        return value * self.factor if kind is float else value

    def _choice(self, value: Any) -> str:
        word = check(f"{value:g}" if isinstance(value, float | int) else value, str, self.name).strip()
        return enum_value(word, self.owner, self.name)

    def _datablock(self, name: str) -> Any:
        kind = self.rna.fixed_type
        for collection in data_kinds():
            if bpy.data.bl_rna.properties[collection].fixed_type in (kind, kind.base):  # type: ignore[attr-defined]
                return find_in(getattr(bpy.data, collection), name, kind.name.lower()) if name else None
        raise AxiomError(f"{self.name} is a group of settings. Name one of them, as in {self.name}.NAME.")


def _steps(path: str) -> list[tuple[bool, Any]]:
    """Splits a path into (is_attribute, name or key) pairs. The path is only parsed, never run."""
    steps: list[tuple[bool, Any]] = []
    text = path[:_MAX_PATH_CHARACTERS].strip()
    if "[" not in text:  # A label such as "Focal Length" then reads as a name, and gets a name's hints.
        text = re.sub(r"(?<=\w) +(?=\w)", "_", text)
    try:
        node = ast.parse(f"_.{text}", mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        node = ast.Constant(None)
    while True:
        match node:
            case ast.Attribute(inner, name):
                steps.append((True, name))
            case ast.Subscript(inner, ast.Constant(str() | int() as key)):
                steps.append((False, key))
            case ast.Name():
                return steps[::-1]
            case _:
                raise AxiomError(f'{path[:100]!r} is no property path, such as location.z or modifiers["Bevel"].width.')
        node = inner


def find_property(owner: Any, path: str) -> Property:
    """Follows a path such as data.energy, location.z or modifiers["Bevel"].width."""
    guard, found = BlenderGuard(current_call(), frozenset()), None
    for is_attribute, key in _steps(path):
        if found:
            owner = getattr(found.owner, found.name)
            if found.rna.type not in ("POINTER", "COLLECTION"):
                found = _component(found, key)
                continue
        if owner is None:
            raise AxiomError(f"{path[:100]!r} leads through {found.name if found else 'something'}, which is not set.")
        if isinstance(owner, bpy.types.bpy_prop_collection) and not (is_attribute and key == "active"):
            owner, found = _member(owner, key), None
        elif isinstance(owner, bpy.types.bpy_prop_collection):
            owner, found = getattr(owner, "active", None), None
        else:
            properties = owner.bl_rna.properties
            if not is_attribute or key not in properties or key in ("rna_type", "original"):
                raise _no_such_property(owner, str(key))
            guard.check_reading(owner, key)
            found = Property(owner, key)
    if not found:
        raise AxiomError(f"{path[:100]!r} ends before it names a property.")
    return found


def _no_such_property(owner: Any, name: str) -> AxiomError:
    rna, names = owner.bl_rna, owner.bl_rna.properties.keys()[1:]
    similar = remedies.similar_members(name, names, [rna], owner)
    listing = f"The nearest names: {remedies.listed(similar, repr)}" if similar else f"It has: {remedies.listed(names)}"
    return AxiomError(f"There is no property of {rna.name} named {name[:100]!r}. {listing}.")


def _member(collection: Any, key: str | int) -> Any:
    if isinstance(key, str):
        return find_in(collection, key, "item")
    if key >= len(collection):
        raise AxiomError(f"There is no item {key}: there are {len(collection)}, counted from 0.")
    return collection[key]


def _component(whole: Property, key: str | int) -> Property:
    length = len(getattr(whole.owner, whole.name)) if getattr(whole.rna, "is_array", False) else 0
    names = dict(zip("wxyz", range(4), strict=True)) if whole.rna.subtype == "QUATERNION" else _COMPONENTS
    index = key if isinstance(key, int) else names.get(key, length)
    if whole.index is not None or index >= length:
        raise AxiomError(f"{whole.name} has no part {key!r}.")
    return Property(whole.owner, whole.name, index)


def apply_settings(owner: Any, settings: dict[str, Any]) -> Json:
    """Sets each property path to its value, and returns the values as read back from Blender."""
    found = {}
    for path, value in settings.items():
        found[path] = find_property(owner, check(path, str, "A setting's name"))
        found[path].write(value)
    return {path: entry.read() for path, entry in found.items()}
