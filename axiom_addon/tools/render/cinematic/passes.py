"""Render passes, and the multilayer file that holds them."""

from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict, get_args

import bpy

from .....core.colors import parse_color
from .....core.errors import AxiomError
from .....core.report import Json
from ....execution.phases import Waiting
from ....execution.registry import free, note, tool
from ....execution.schema import Between
from ...animation.timeline import SceneFrame
from ...common.arguments import Color, to_change
from ...common.node_expressions import Graph
from ...materials.shader import surface_colors
from ...materials.slots import own_materials, surfaces
from ..jobs import begin_render, cost_of_frames, frames_of
from .exr import channel_names

Pass = Literal[
    "DEPTH", "Z", "MIST", "NORMAL", "POSITION", "VECTOR", "UV", "OBJECT_INDEX", "MATERIAL_INDEX", "AO", "EMISSION",
    "ENVIRONMENT", "SHADOW", "DIFFUSE_COLOR", "DIFFUSE_DIRECT", "DIFFUSE_INDIRECT", "GLOSSY_COLOR", "GLOSSY_DIRECT",
    "GLOSSY_INDIRECT", "TRANSMISSION_COLOR", "TRANSMISSION_DIRECT", "TRANSMISSION_INDIRECT", "CRYPTOMATTE_OBJECT",
    "CRYPTOMATTE_MATERIAL", "CRYPTOMATTE_ASSET",
]  # fmt: skip
_PROPERTY_NAMES = {"DEPTH": "z", "AO": "ambient_occlusion", "EMISSION": "emit"}
_MAX_AOVS = 32
_MAX_AOV_NAME_BYTES = 40


class Aov(TypedDict):
    name: str
    type: NotRequired[Literal["COLOR", "VALUE"]]
    object_names: NotRequired[Annotated[list[str], "that write the value or the colour into it, as a mask"]]
    value: NotRequired[float]
    color: NotRequired[Color]


def _pass_property(name: str) -> str:
    return f"use_pass_{_PROPERTY_NAMES.get(name, name.lower())}"


def _why_missing(name: str, render: Any) -> str | None:
    if render.engine == "CYCLES":
        if name == "VECTOR" and render.use_motion_blur:
            return "Cycles makes no VECTOR pass while motion blur is on"
        return "Cycles has no SHADOW pass" if name == "SHADOW" else None
    if render.engine == "BLENDER_WORKBENCH":
        return None if name in ("DEPTH", "Z") else f"Workbench has no {name} pass"
    is_cycles_only = name == "UV" or name.endswith(("INDEX", "INDIRECT")) or name.startswith("TRANSMISSION")
    return f"EEVEE has no {name} pass" if is_cycles_only else None


@tool("changes", cost=free)
def configure_render_passes(
    passes: Annotated[list[Pass] | None, "to switch on"] = None,
    passes_off: list[Pass] | None = None,
    aovs: Annotated[list[Aov] | None, "custom passes, which materials write"] = None,
    motion_blur: bool | None = None,
    shutter: Annotated[float | None, "frames that it is open; 0.5 is film's 180 degrees", Between(0, 10)] = None,
) -> Json:
    """Choose the render passes for compositing (depth, normal, mist, light, cryptomatte), add custom AOVs and masks,
    and set motion blur. What is not given stays as it is. Choose the engine first: a pass that it cannot make is
    refused. render_multilayer_exr saves them."""
    render, layer = to_change(bpy.context.scene).render, bpy.context.view_layer
    assert layer
    if motion_blur is not None:
        render.use_motion_blur = motion_blur
    if shutter is not None:
        render.motion_blur_shutter = shutter
    if causes := [cause for name in passes or () if (cause := _why_missing(name, render))]:
        raise AxiomError(f"{'; '.join(causes)}. Leave that out, or change the engine with set_render_settings.")
    if both := [name for name in passes or () if _pass_property(name) in map(_pass_property, passes_off or ())]:
        raise AxiomError(f"{both[0]} is in both passes and passes_off.")
    for names, is_on in ((passes_off, False), (passes, True)):
        for name in names or ():
            setattr(layer, _pass_property(name), is_on)
    if len(layer.aovs) + len(aovs or ()) > _MAX_AOVS and aovs:
        raise AxiomError(f"A view layer takes up to {_MAX_AOVS} AOVs here.")
    for aov in aovs or ():
        _add_aov(layer, aov)
    active = [name for name in get_args(Pass) if name != "Z" and getattr(layer, _pass_property(name))]
    for cause in filter(None, (_why_missing(name, render) for name in active)):
        note(f"{cause}, so that one stays empty.")
    blur = {"motion_blur": render.use_motion_blur, "shutter": round(render.motion_blur_shutter, 4)}
    return {"view_layer": layer.name, "passes": active, "aovs": {aov.name: aov.type for aov in layer.aovs}, **blur}


def _add_aov(layer: Any, wanted: Aov) -> None:
    name = wanted["name"].strip()
    if not 0 < len(name.encode()) <= _MAX_AOV_NAME_BYTES or "." in name:
        raise AxiomError(f"An AOV's name needs 1 to {_MAX_AOV_NAME_BYTES} bytes, and no full stop.")
    aov = layer.aovs.get(name) or layer.aovs.add()
    aov.name, aov.type = name, wanted.get("type", "COLOR" if "color" in wanted else "VALUE")
    # Blender notices a clash only with the passes that are on.
    if not aov.is_valid or name.upper().replace(" ", "_") in (*get_args(Pass), "COMBINED"):
        raise AxiomError(f"{name!r} is the name of one of Blender's own passes. Give the AOV another.")
    if not wanted.get("object_names"):
        note(f"{name} stays black until a material has an AOV Output node of that name. object_names adds one.")
        return
    for material in own_materials(surfaces(wanted["object_names"]), name):
        surface_colors(material)
        graph = Graph(material.node_tree)
        writers = (node for node in graph.tree.nodes if node.type == "OUTPUT_AOV" and node.aov_name == name)
        writer = next(writers, None) or graph.node("ShaderNodeOutputAOV", aov_name=name)
        graph.put(writer.inputs["Color"], parse_color(wanted.get("color", "white")))
        graph.put(writer.inputs["Value"], wanted.get("value", 1))


@tool("writes", cost=cost_of_frames)
def render_multilayer_exr(
    output_path: Annotated[str | None, "ends in .exr; default: a new file in renders/ beside the .blend"] = None,
    frame: Annotated[SceneFrame | None, "default: the current one"] = None,
) -> Waiting[Json]:
    """Render one frame into a multilayer OpenEXR file with every pass and AOV of configure_render_passes, for Nuke,
    Resolve or After Effects. It waits for the render, reads the file back and lists its layers. Call it alone, and
    Blender stays usable meanwhile."""
    status = yield begin_render(output_path, frames_of(False, frame, None, None), wanted_format="OPEN_EXR_MULTILAYER")
    layers: dict[str, list[str]] = {}
    for name in channel_names(Path(path := status["output_paths"][0])):
        layer, _, channel = name.rpartition(".")
        layers.setdefault(layer, []).append(channel)
    kept = {name: status[name] for name in ("engine", "size", "samples", "seconds", "note") if name in status}
    return {"path": path, "layers": layers, **kept}
