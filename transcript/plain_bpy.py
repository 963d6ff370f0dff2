"""The commonest tool calls as plain bpy, for an exported script that runs with no Axiom.

A call is translated only where its stored report proves that a few lines give the same scene.
"""

import math
from typing import Any

from ..core.colors import parse_color
from ..core.report import Json
from .step_source import StoredCall, format_call

_SMOOTH_TYPES = ("SPHERE", "ICO_SPHERE", "CYLINDER", "CONE", "TORUS")
# The extent of Blender's monkey along each axis, as a part of its width.
_MONKEY_PROPORTIONS = (1, 1.703125 / 2.734375, 1.96875 / 2.734375)
_TORUS_TUBE = 0.2
_CREATE_KEYS = {"type", "name", "size", "location", "rotation", "radius", "height", "dimensions", "color", "segments"}


class NeedsAxiom(Exception):
    """A call has no short equivalent in plain bpy."""


class PlainBpy:
    """Translates the calls of one conversation, in order."""

    def __init__(self) -> None:
        # The type of each object that these calls made. Such an object has no parent, child or shared material.
        self._simple_objects: dict[str, str] = {}

    def forget_objects(self) -> None:
        """Call this after a script, which may have done anything to them."""
        self._simple_objects.clear()

    def code_for(self, call: StoredCall) -> str:
        given = call.arguments
        made_type = self._simple_objects.get(given.get("object_name", ""))
        match call.tool:
            case "create_object" if given.keys() <= _CREATE_KEYS:
                return self._create(given, call.result)
            case "transform_object" if made_type:
                return _transform(given)
            case "set_color" if made_type and made_type != "EMPTY":
                return _paint(_lookup(given["object_name"]), given["color"])
            case "delete_objects":
                return self._delete(given, call.changes)
        raise NeedsAxiom

    def _create(self, given: Json, result: Any) -> str:
        kind = given["type"].strip().replace(" ", "_").upper()
        name = given.get("name", "").strip() or kind.replace("_", "").title()
        # After a clash the report has another name, which the same clash gives again.
        if isinstance(result, dict) and isinstance(result.get("name"), str):
            self._simple_objects[result["name"]] = kind
        size, height = given.get("size"), given.get("height")
        dimensions = given.get("dimensions", size if isinstance(size, list | tuple) else None)
        width = max(dimensions[:2]) if dimensions else size or 2 * given.get("radius", 1)
        placement = {key: tuple(given[key]) for key in ("location", "rotation") if any(given.get(key, ()))}
        if kind == "EMPTY":
            code = format_call("item = add_object", repr(name), **placement)
            return f"{code}\nitem.empty_display_size = metres({width / 2!r}, 0, 0).x"
        fit = tuple(dimensions or (0, 0, height or 0))
        if kind == "MONKEY":
            fit = tuple(wanted or width * part for wanted, part in zip(fit, _MONKEY_PROPORTIONS, strict=True))
        segments = int(given.get("segments", 32))
        build, options = _builder(kind, width / 2, fit[2], segments)
        if any(fit):
            options["fit"] = fit
        if kind in _SMOOTH_TYPES and segments > 8:
            options["smooth"] = True
        if "color" not in given:
            return format_call("add_mesh", repr(name), f"build={build}", **options, **placement)
        code = format_call("item = add_mesh", repr(name), f"build={build}", **options, **placement)
        return f"{code}\n{_paint('item', given['color'])}"

    def _delete(self, given: Json, changes: Json | None) -> str:
        names = given.get("object_names") or given["object_name"]
        names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
        # The tool keeps children in place, and would have reported them as modified. Other data has ": " in its label.
        childless = changes["removed"] if changes and all(": " in label for label in changes["modified"]) else []
        if not all(name in childless or name in self._simple_objects for name in names):
            raise NeedsAxiom
        for name in names:
            self._simple_objects.pop(name, None)
        return "\n".join(f"bpy.data.objects.remove({_lookup(name)})" for name in names)


def _builder(kind: str, radius: float, height: float, segments: int) -> tuple[str, Json]:
    """Returns the name of the function that builds a primitive, and its arguments."""
    match kind:
        case "CUBE":
            return "bmesh.ops.create_cube", {"size": 2 * radius}
        case "SPHERE":
            return "sphere", {"radius": radius, "segments": segments}
        case "ICO_SPHERE":
            levels = max(1, round(math.log2(segments / 4)))
            return "bmesh.ops.create_icosphere", {"radius": radius, "subdivisions": levels}
        case "CYLINDER" | "CONE":
            sizes = {"radius1": radius, "radius2": radius if kind == "CYLINDER" else 0, "depth": 2 * radius}
            return "bmesh.ops.create_cone", {**sizes, "segments": segments, "cap_ends": True}
        case "PLANE" | "GRID":
            cells = segments if kind == "GRID" else 1
            return "bmesh.ops.create_grid", {"size": radius, "x_segments": cells, "y_segments": cells}
        case "MONKEY":
            return "bmesh.ops.create_monkey", {}
        case "TORUS":
            tube = height / 2 if 0 < height < radius else radius * _TORUS_TUBE
            return "torus", {"radius": radius, "tube": tube, "segments": segments}
    raise NeedsAxiom


def _transform(given: Json) -> str:
    is_relative = given.get("relative")
    if is_relative and given.keys() & {"rotation", "scale"}:
        raise NeedsAxiom
    item, lines = _lookup(given["object_name"]), []
    if location := given.get("location"):
        lines.append(f"{item}.location {'+=' if is_relative else '='} metres{tuple(location)!r}")
    if rotation := given.get("rotation"):
        lines.append(f"{item}.rotation_euler = [math.radians(angle) for angle in {tuple(rotation)!r}]")
    if (scale := given.get("scale")) is not None:
        factors = tuple(scale) if isinstance(scale, list | tuple) else (scale,) * 3
        lines.append(f"{item}.scale = {factors!r}")
    return "\n".join(lines)


def _paint(item: str, color: Any) -> str:
    return f"paint({item}, {tuple(round(value, 7) for value in parse_color(color))!r})"


def _lookup(name: str) -> str:
    return f"bpy.data.objects[{name!r}]"
