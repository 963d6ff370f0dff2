"""Baking a surface into an image."""

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import bpy

from .....core.errors import AxiomError
from .....core.home import scratch_name
from .....core.report import Json
from .....safety.workload import Estimate, estimate_of
from ....execution.call import current_call
from ....execution.modes import flush_edit_mode
from ....execution.registry import tool
from ....execution.schema import Between
from ....execution.written_files import check_untouched, stamp_of
from ....inspection.meshes import WITH_SURFACE, face_count
from ....inspection.space import metres_per_unit
from ....jobs.job import Job
from ....jobs.rendering.baking import FORMATS, RESULT_FILE, bake_map
from ...common.arguments import find_object
from ...common.editing import bounds, in_units
from ...common.paths import file_to_write, resolve_output_path
from .materials import require_uvs

Distance = Annotated[float | None, Between(0, 1_000)]
_LONGEST_SECONDS = 6 * 3_600
_LEAST_VARIATION = 0.002


def _bake_cost(resolution: int, samples: int, **_: Any) -> list[Estimate]:
    return [estimate_of("texture_size", resolution), estimate_of("render_samples", samples)]


@tool("writes", cost=_bake_cost)
def bake_texture(
    object_name: Annotated[str, "the mesh whose UV map the image follows"],
    bake_type: Literal["NORMAL", "AO", "BASE_COLOR", "DIFFUSE", "ROUGHNESS", "METALLIC", "EMIT", "COMBINED"] = "NORMAL",
    output_path: Annotated[str | None, ".png, .exr or .tif; default: in textures/ beside the .blend"] = None,
    source_object_names: Annotated[list[str] | None, "detailed meshes to bake from (selected to active)"] = None,
    resolution: Annotated[int, "pixels a side", Between(8, 8_192)] = 1_024,
    samples: Annotated[int, Between(1, 4_096)] = 16,
    margin: Annotated[int, "pixels around each UV island", Between(0, 256)] = 8,
    cage_object_name: Annotated[str | None, "an inflated copy of the mesh, from which the rays start"] = None,
    cage_extrusion_m: Annotated[Distance, "instead: how far out they start; default: past the sources"] = None,
    max_ray_distance_m: Distance = None,
    normal_convention: Literal["OPENGL", "DIRECTX"] = "OPENGL",
    overwrite: bool = False,
) -> Job:
    """Bake with Cycles into an image file: a normal map from a high-poly sculpt onto a low-poly mesh, ambient
    occlusion, or a procedural material's colour, roughness and metal for a game engine. The scene stays as it is;
    assign_image_texture puts the image on. Call it alone, and Blender stays usable meanwhile."""
    flush_edit_mode()
    item = find_object(object_name, "MESH")
    require_uvs([item], "")
    sources = [find_object(name, *WITH_SURFACE) for name in dict.fromkeys(source_object_names or ())]
    if item in sources:
        raise AxiomError(f"{item.name!r} cannot be its own source. Leave source_object_names out to bake its material.")
    options = {"margin": margin, "normal_g": "NEG_Y" if normal_convention == "DIRECTX" else "POS_Y"}
    _check_rays(item, sources, cage_object_name, cage_extrusion_m)
    options |= {"use_cage": bool(sources), "cage_object": cage_object_name or ""}
    options["max_ray_distance"] = in_units(max_ray_distance_m or 0)
    unit = metres_per_unit()
    tag = {"OPENGL": "_gl", "DIRECTX": "_dx"}[normal_convention] if bake_type == "NORMAL" else ""
    given = output_path or f"//textures/{bpy.path.clean_name(item.name)}_{bake_type.lower()}{tag}.png"
    if (suffix := Path(given).suffix.lower()) not in FORMATS:
        raise AxiomError(f"output_path must end in one of {', '.join(FORMATS)}.")
    written = current_call().request.written
    if not overwrite and os.path.lexists(existing := resolve_output_path(given)) and existing not in written:
        raise AxiomError(f"{existing} exists. Give another output_path, or overwrite if the artist wants that.")
    path = file_to_write(given, means_to_overwrite=overwrite)
    stamp = stamp_of(path)

    def deliver(measured: Json, folder: Path) -> Json:
        check_untouched(path, stamp)
        Path(shutil.move(folder / RESULT_FILE, scratch_name(path))).replace(path)
        written.add(path)
        _reload(path)
        protrusion = measured.pop("protrusion") * unit
        result = {"path": str(path), "bake_type": bake_type, "pixels": [resolution] * 2, **measured}
        if bake_type == "NORMAL" and measured["variation"] < _LEAST_VARIATION:
            result["note"] = "The map is flat. If it should not be, check that the sources lie within the rays' reach."
        if cage_extrusion_m is not None and protrusion > cage_extrusion_m:
            result["note"] = f"The sources stand out {protrusion:.4g} m, and what is past cage_extrusion_m was missed."
        return result | ({"normal_convention": normal_convention} if bake_type == "NORMAL" else {})

    task = partial(
        bake_map,
        target=item.name,
        sources=[source.name for source in sources],
        extrusion=None if cage_extrusion_m is None else in_units(cage_extrusion_m),
        kind=bake_type,
        side=resolution,
        samples=samples,
        suffix=suffix,
        options=options,
    )
    return Job(task, deliver, _LONGEST_SECONDS, activity=f"Baking {item.name}")


def _check_rays(item: Any, sources: list[Any], cage: str | None, extrusion: float | None) -> None:
    if not sources:
        if cage is not None or extrusion is not None:
            raise AxiomError("A cage is for baking from other objects. Give source_object_names too.")
        return
    if cage is not None and face_count(find_object(cage, "MESH")) != face_count(item):
        raise AxiomError(f"The cage {cage!r} must have the same faces as {item.name!r}. Make it from a copy.")
    (low, high), (their_low, their_high) = bounds([item]), bounds(sources)
    gap = max(*(their_low - high), *(low - their_high))
    if cage is None and gap > max(max(high - low) / 2, in_units(extrusion or 0)):
        raise AxiomError(f"{item.name!r} and its sources stand apart. Move them to the same place to bake.")


def _reload(path: Path) -> None:
    for image in bpy.data.images:
        is_shown = os.path.realpath(bpy.path.abspath(image.filepath)) == str(path)
        if is_shown and not (image.packed_file or image.is_dirty):
            image.reload()
