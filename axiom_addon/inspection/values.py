"""The values of Blender's properties as tools give them: in metres and degrees, with datablocks by name."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy

from ...core.report import Json
from .digest import property_names
from .space import metres_per_unit, rounded

_MAX_DEPTH = 3
# A datablock's identity and bookkeeping, and the state of the interface.
_NO_SETTINGS_WORDS = "name use_fake_user asset_data library animation_data active active_material is_override_data"
_NO_SETTINGS = frozenset(_NO_SETTINGS_WORDS.split())


def unit_factor(rna: Any) -> float:
    """The multiplier from metres or degrees to the unit that Blender stores."""
    if rna.type != "FLOAT":
        return 1.0
    if rna.unit == "LENGTH":
        return 1 / metres_per_unit()
    return math.pi / 180 if rna.unit == "ROTATION" and rna.subtype not in ("QUATERNION", "AXISANGLE") else 1.0


def in_tool_units(value: Any, rna: Any, factor: float | None = None) -> Any:
    """`factor` replaces that of the property's unit."""
    if rna.type == "POINTER":
        return value.name if value else None
    if isinstance(value, float):
        return rounded([value / (factor or unit_factor(rna))])[0]
    if isinstance(value, str | int):
        return value
    return sorted(value) if isinstance(value, set) else [in_tool_units(part, rna, factor) for part in value]


class Setting(NamedTuple):
    # From the struct that was asked about, as set_property takes it.
    path: str
    value: Any
    rna: Any


def settings_of(struct: Any, skip: tuple[str, ...] = (), prefix: str = "") -> Iterator[Setting]:
    """The settings of a struct and of its parts, except the paths in `skip`.

    Of the add-ons only Cycles is read. The others run their own code when read, and some keep API keys in the scene.
    """
    values, pointers = property_names(struct)
    properties, is_of_cycles = struct.bl_rna.properties, prefix.endswith("cycles.")
    for name in (*values, *pointers):
        rna, path = properties[name], prefix + name
        if name in _NO_SETTINGS or path in skip or (rna.is_runtime and not (is_of_cycles or name == "cycles")):
            continue
        if getattr(rna, "is_array", False) and rna.array_dimensions[1]:  # A matrix, which Blender works out itself.
            continue
        value = getattr(struct, name)
        is_datablock = isinstance(value, bpy.types.ID)
        if rna.type != "POINTER" or (is_datablock and not value.is_embedded_data):
            yield Setting(path, in_tool_units(value, rna), rna)
        elif value and not is_datablock and path.count(".") < _MAX_DEPTH:
            yield from settings_of(value, skip, f"{path}.")


def values_of(struct: Any, skip: tuple[str, ...] = ()) -> Json:
    return {setting.path: setting.value for setting in settings_of(struct, skip)}


def changed_settings(values: Json, defaults: Json, prefix: str = "") -> list[Json]:
    """`defaults` come from a struct that was made anew, since many properties declare a wrong default.

    A part that a new struct lacks, such as a rigid body, is given whole.
    """
    return [
        {"setting": prefix + path, "value": value} | ({"default": defaults[path]} if path in defaults else {})
        for path, value in values.items()
        if value != defaults.get(path)
    ]


def custom_values(struct: Any) -> list[tuple[str, Any]]:
    """The custom properties that Blender's panel lists. Pass each value through `plain` to show it."""
    known = struct.bl_rna.properties
    return [(key, value) for key, value in struct.items() if key not in known and not key.startswith("_")]


def plain(value: Any) -> Any:
    if isinstance(value, bpy.types.ID):
        return value.name
    if hasattr(value, "items"):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list) or hasattr(value, "to_list"):
        return [plain(part) for part in value]
    if isinstance(value, bytes):
        return f"{len(value):,} bytes"
    return rounded([value])[0] if isinstance(value, float) else value


def present(fields: Json) -> Json:
    """Without the fields that are false or empty. A zero stays."""
    return {key: value for key, value in fields.items() if value or type(value) in (int, float)}
