"""Materials that need no image and no UV map."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ....core.colors import Rgba, parse_color
from ....core.report import Json
from ...execution.registry import free, tool
from ...execution.schema import Between
from ...inspection.description import MAX_NAMES, some_names
from ...inspection.meshes import positions
from ...inspection.space import metres_per_unit, world_matrix
from ..common.arguments import Color
from ..common.node_expressions import Graph
from .relief import add_bump
from .shader import principled
from .slots import replace_materials, surfaces
from .surface import Fraction, describe_surface, match_other_engines


@dataclass(frozen=True)
class _Preset:
    color: str
    shader: dict[str, float]
    # The pattern's features per metre, along the part and across it.
    frequency: tuple[float, float] = (0, 0)
    noise: dict[str, float] = field(default_factory=dict)
    # The brightness of the pattern's darkest and lightest places, as multiples of the colour.
    shades: tuple[float, float] = (1, 1)
    # The height of the bumps, in metres.
    relief: float = 0


_PRESETS = {
    "WOOD": _Preset("#9c6a3c", {"Roughness": 0.45}, (1.2, 28), {"Detail": 6, "Distortion": 1.4}, (0.35, 1.35), 0.0004),
    "METAL": _Preset("#c8c8cc", {"Metallic": 1, "Roughness": 0.3}, (4, 500), {"Detail": 2}, (0.85, 1.1), 0.00003),
    "GLASS": _Preset("#ffffff", {"Transmission Weight": 1, "Roughness": 0, "IOR": 1.5}),
    "STONE": _Preset("#8c8880", {"Roughness": 0.85}, (5, 5), {"Detail": 12, "Roughness": 0.72}, (0.4, 1.45), 0.02),
    "FABRIC": _Preset(
        "#5c6f91", {"Roughness": 0.95, "Sheen Weight": 0.3}, (220, 220), {"Detail": 1}, (0.6, 1.3), 0.001
    ),
    "PLASTIC": _Preset("#d8d8d8", {"Roughness": 0.3}, (400, 400), {"Detail": 0}, (1, 1), 0.00003),
}


@tool("changes", cost=free)
def colorize_from_scratch(
    style: Literal["WOOD", "METAL", "GLASS", "STONE", "FABRIC", "PLASTIC"],
    object_names: Annotated[list[str] | None, "default the selection; an empty stands for all under it"] = None,
    color: Color | None = None,
    roughness: Fraction = None,
    scale: Annotated[float, "2 makes the pattern twice as large", Between(0.001, 1_000)] = 1,
) -> Json:
    """Make objects look wooden, or like brushed metal, glass, stone, rock or concrete, cloth, or plastic, with a
    realistic procedural material at real-world scale that needs no image or UV map. Wood grain runs along each part.
    It replaces their materials. Procedural patterns do not export."""
    preset, items = _PRESETS[style], surfaces(object_names)
    rgba = parse_color(preset.color if color is None else color)
    by_stretch: dict[tuple[float, ...], list[Any]] = defaultdict(list)
    for item in items:
        by_stretch[_stretch(item, preset, scale)].append(item)
    materials = []
    for stretch, parts in by_stretch.items():
        materials.append(material := _build(style.title(), preset, rgba, roughness, stretch))
        replace_materials(parts, material)
    return {"objects": some_names(items), "materials": list(map(describe_surface, materials[:MAX_NAMES]))}


def _stretch(item: Any, preset: _Preset, scale: float) -> tuple[float, ...]:
    """The scale from the object's coordinates to the pattern's. Rounding lets similar parts share a material."""
    factors = np.abs(world_matrix(item).to_scale()[:]).clip(1e-9)
    points = positions(item.data) if item.type == "MESH" and item.data.vertices else np.array(item.bound_box)
    longest = np.argmax(np.ptp(points, axis=0) * factors * (1.002, 1.001, 1))  # Of equal sides, X wins, then Y.
    frequencies = np.where(np.arange(3) == longest, *preset.frequency)
    return tuple((frequencies * 2.0 ** np.round(np.log2(factors)) * metres_per_unit() / scale).tolist())


def _build(name: str, preset: _Preset, rgba: Rgba, roughness: float | None, stretch: tuple[float, ...]) -> Any:
    material: Any = bpy.data.materials.new(name)
    inputs = principled(material).inputs
    for key, value in (preset.shader | ({} if roughness is None else {"Roughness": roughness})).items():
        inputs[key].default_value = value
    inputs["Base Color"].default_value = material.diffuse_color = rgba
    match_other_engines(material)
    if not preset.relief:
        return material
    graph = Graph(material.node_tree)
    local = graph.node("ShaderNodeTexCoord").outputs["Object"]
    stretched = graph.node("ShaderNodeMapping", {"Vector": local, "Scale": stretch}).outputs[0]
    noise = graph.node("ShaderNodeTexNoise", {"Vector": stretched, "Scale": 1, **preset.noise}).outputs[0]
    add_bump(graph, inputs["Normal"], noise, preset.relief)
    if preset.shades != (1, 1):
        ramp = graph.node("ShaderNodeValToRGB", {0: noise})
        graph.put(inputs["Base Color"], ramp.outputs[0])
        for stop, position, shade in zip(ramp.color_ramp.elements, (0.3, 0.7), preset.shades, strict=True):
            stop.position, stop.color = position, (*(min(1, part * shade) for part in rgba[:3]), 1)
    return material
