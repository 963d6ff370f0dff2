"""How the scene renders."""

import math
from typing import Annotated, Any, Literal

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import Estimate, estimate_of
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.shading import EEVEE
from ...jobs.rendering.final import keep_transparency, output_format, set_format
from ..common.arguments import refuse_if_heavy, to_change

ENGINES = {"CYCLES": "CYCLES", "EEVEE": EEVEE, "WORKBENCH": "BLENDER_WORKBENCH"}
_FORMATS = {"JPG": "JPEG", "EXR": "OPEN_EXR", "MP4": "MPEG4"}
_VIEW_TRANSFORMS = {"AGX": "AgX", "STANDARD": "Standard", "FILMIC": "Filmic"}
Engine = Literal["CYCLES", "EEVEE", "WORKBENCH", "BLENDER_EEVEE", "BLENDER_EEVEE_NEXT", "BLENDER_WORKBENCH"]
Pixels = Annotated[int, "pixels", Between(4, 65_536)]


def cost_of_rendering(frames: int = 1, **changes: Any) -> list[Estimate]:
    settings = describe_settings(bpy.context.scene) | changes
    amounts = {"pixels": math.prod(settings["size"]), "samples": settings.get("samples", 1), "frames": frames}
    return [estimate_of(f"render_{name}", amount) for name, amount in amounts.items()]


def _settings_cost(samples: int | None, width: int | None, height: int | None, **_: Any) -> list[Estimate]:
    return [estimate_of("render_samples", samples or 0), estimate_of("render_pixels", (width or 0) * (height or 0))]


@tool("changes", cost=_settings_cost)
def set_render_settings(
    engine: Annotated[Engine | None, "CYCLES is realistic; EEVEE is fast, and needs a GPU"] = None,
    samples: Annotated[int | None, Between(1, 65_536)] = None,
    width: Annotated[Pixels | None, "alone, it keeps the picture's shape"] = None,
    height: Pixels | None = None,
    device: Annotated[Literal["CPU", "GPU"] | None, "for Cycles"] = None,
    file_format: Literal["PNG", "JPEG", "JPG", "EXR", "OPEN_EXR", "TIFF", "WEBP", "MP4"] | None = None,
    transparent: Annotated[bool | None, "leave the background out, as alpha"] = None,
    denoise: Annotated[bool | None, "for Cycles"] = None,
    view_transform: Annotated[Literal["AGX", "STANDARD", "FILMIC"] | None, "STANDARD keeps colours exact"] = None,
    exposure: Annotated[float | None, "stops: 1 is twice as bright", Between(-10, 10)] = None,
) -> Json:
    """Set the render engine (Cycles, EEVEE), quality (samples, denoising), resolution or image size, GPU or CPU, output
    format, transparent background and exposure. What is not given stays as it is. It does not render: start_render
    does."""
    scene = to_change(bpy.context.scene)
    render = scene.render
    if engine:
        _set_enum(render, "engine", ENGINES[engine.removeprefix("BLENDER_").removesuffix("_NEXT")])
    if samples is not None:
        _set_samples(scene, samples)
    if width or height:
        aspect = render.resolution_x / render.resolution_y
        size = width or round((height or 0) * aspect), height or round((width or 0) / aspect)
        refuse_if_heavy(Estimate(size[0] * size[1], "pixels"), f"A picture of {size[0]} by {size[1]}")
        render.resolution_x, render.resolution_y, render.resolution_percentage = *size, 100
    if device or denoise is not None:
        _set_cycles(scene, device, denoise)
    if file_format:
        set_format(render, _FORMATS.get(file_format, file_format))
    if transparent is not None:
        render.film_transparent = transparent
        keep_transparency(render)
    if (transparent or file_format) and render.film_transparent and render.image_settings.color_mode != "RGBA":
        note(f"{output_format(render)} cannot store transparency, so the background will be black. PNG can.")
    if view_transform:
        _set_enum(scene.view_settings, "view_transform", _VIEW_TRANSFORMS[view_transform])
    if exposure is not None:
        scene.view_settings.exposure = exposure
    return describe_settings(scene) | {
        "file_format": output_format(render),
        "transparent": render.film_transparent,
        "view_transform": scene.view_settings.view_transform,
        "exposure": round(scene.view_settings.exposure, 3),
    }


def _set_enum(owner: Any, name: str, choice: str) -> None:
    try:
        setattr(owner, name, choice)
    except TypeError:
        raise AxiomError(f"This Blender has no {name} {choice}. Its add-on may be switched off.") from None


def _set_samples(scene: Any, samples: int) -> None:
    if scene.render.engine == "CYCLES":
        scene.cycles.samples = samples
    elif scene.render.engine == EEVEE:
        scene.eevee.taa_render_samples = samples
    else:
        note(f"samples was not set: it is for Cycles and EEVEE, and the engine is {scene.render.engine}.")


def _set_cycles(scene: Any, device: str | None, denoise: bool | None) -> None:
    if not hasattr(scene, "cycles"):
        raise AxiomError("device and denoise are for Cycles, whose add-on is switched off.")
    if scene.render.engine != "CYCLES":
        note(f"device and denoise apply only to Cycles, and the engine is {scene.render.engine}.")
    if device == "GPU" and not gpu_devices():
        note("No GPU is set up for Cycles, so it stays on the CPU. One is chosen in Preferences > System.")
        device = "CPU"
    if device:
        scene.cycles.device = device
    if denoise is not None:
        scene.cycles.use_denoising = denoise


def gpu_devices() -> Json | None:
    """The devices that the user has chosen for Cycles, if one is a GPU."""
    context: Any = bpy.context
    addon = context.preferences.addons.get("cycles")
    if not addon or addon.preferences.compute_device_type in ("NONE", "") or not addon.preferences.has_active_device():
        return None
    chosen = addon.preferences
    return {"type": chosen.compute_device_type, "ids": [device.id for device in chosen.devices if device.use]}


def picture_size(render: Any) -> list[int]:
    return [side * render.resolution_percentage // 100 for side in (render.resolution_x, render.resolution_y)]


def describe_settings(scene: Any) -> Json:
    engine = scene.render.engine
    found = {"engine": {value: key for key, value in ENGINES.items()}.get(engine, engine)}
    if engine == "CYCLES":
        device = "GPU" if scene.cycles.device == "GPU" and gpu_devices() else "CPU"
        found |= {"samples": scene.cycles.samples, "device": device, "denoise": scene.cycles.use_denoising}
    elif engine == EEVEE:
        found["samples"] = scene.eevee.taa_render_samples
    return found | {"size": picture_size(scene.render)}
