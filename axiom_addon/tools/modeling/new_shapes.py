"""Helpers for the tools that make text, curves and lathed shapes."""

import math
from typing import Any

from ....core.colors import parse_color
from ....core.errors import AxiomError
from ....core.report import Json
from ..common.editing import in_units, new_object
from ..common.measuring import measured
from ..materials.color import paint_objects


def place_new(data: Any, name: str, location: Any, rotation: Any = (0, 0, 0)) -> Any:
    item = new_object(name, data)
    item.location = in_units(location)
    item.rotation_euler = [math.radians(angle) for angle in rotation]
    return item


def painted_and_measured(item: Any, color: Any) -> Json:
    return measured(item) | ({} if color is None else paint_objects([item], parse_color(color), item.name))


def set_length(data: Any, setting: str, metres: float, argument: str) -> None:
    """Sets a length given in metres. Refuses one out of range, which Blender would silently clamp."""
    limits, value = data.bl_rna.properties[setting], in_units(metres)
    if not limits.hard_min <= value <= limits.hard_max:
        problem = "small" if value < limits.hard_min else "large"
        raise AxiomError(f"{argument} is too {problem} for Blender at this scene's unit scale.")
    setattr(data, setting, value)
