"""The tools that measure objects and take pictures of the scene."""

import itertools
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...core.report import Json
from ..execution.call import current_call
from ..execution.modes import flush_edit_mode, out_of_mesh_editing
from ..execution.registry import tool
from ..execution.schema import Between
from ..inspection import screenshots
from ..inspection.clip_bounds import boxes_at, frames_of
from ..inspection.distances import Body, describe_body, describe_pair
from ..inspection.pictures import MAX_PICTURES, new_picture_path, read_pictures
from ..inspection.ranking import Ranking
from ..inspection.rest_pose import rest_extent
from ..inspection.screen import View
from ..inspection.space import evaluate, extent
from ..jobs.job import Job
from ..jobs.rendering.previews import render_preview
from .common.arguments import find_in, find_object, named_or_selected, with_descendants

MAX_MEASURED = 12
MAX_FRAMES = 9
_DEFAULT_FRAMES = 4
_PIXELS = 768
_SAMPLES = 10
_RENDER_SECONDS = 120
_MAX_LISTED_IN_VIEW = 8
_LEGEND = "percent is of the view's area, and at is from its left and bottom edges, 0 to 1."


@tool("reads", core=True)
def measure(
    object_names: Annotated[list[str] | None, "default: the selection"] = None,
    frames: Annotated[list[Annotated[int, Between(-100_000, 100_000)]] | None, "also the bounds at these"] = None,
    action_name: Annotated[str | None, "also the bounds in this clip, even if it is muted"] = None,
) -> Json:
    """Measure real surfaces, in metres. For one object: its size, volume, and what it touches or nearly touches.
    For several: the distance, gap and overlap of each pair. An empty or a rig stands for the parts under it."""
    items = named_or_selected(object_names)
    if len(items) > MAX_MEASURED:
        raise AxiomError(f"measure takes up to {MAX_MEASURED} objects at a time, not {len(items):,}.")
    action = None if action_name is None else find_in(bpy.data.actions, action_name, "action")
    flush_edit_mode()
    evaluate()
    bodies = [Body(item, with_descendants([item]) if item.type in ("EMPTY", "ARMATURE") else [item]) for item in items]
    result: Json = {"objects": [describe_body(body, with_neighbours=len(bodies) == 1) for body in bodies]}
    for body, described in zip(bodies, result["objects"], strict=True):
        described |= rest_extent(body.members)
        if times := frames or (action and frames_of(action)):
            with out_of_mesh_editing():  # Edit Mode would show the mesh without its rig.
                boxes = zip(times, boxes_at(body.members, times, action), strict=True)
            described |= {"frames_of": action.name} if action else {}
            described["at_frames"] = [{"frame": time, **extent(*box)["bounds"]} for time, box in boxes]
    pairs = []
    for first, second in itertools.combinations(bodies, 2):
        current_call().deadline.check()
        pairs.append(describe_pair(first, second))
    return result | {"pairs": pairs} if pairs else result


@tool("reads", core=True)
def look(
    view: Annotated[
        Literal["FOUR_VIEWS", "CAMERA", "VIEWPORT", "FRAMES", "EDITOR"],
        "FOUR_VIEWS frames the subject in even light; CAMERA is the render, in the scene's light",
    ] = "FOUR_VIEWS",
    object_names: Annotated[list[str] | None, "show only these, with their children"] = None,
    frames: Annotated[list[Annotated[int, Between(0, 100_000)]] | None, "for FRAMES; up to 9"] = None,
    editor: Annotated[str | None, "for EDITOR, such as OUTLINER or ShaderNodeTree"] = None,
) -> Any:
    """Find out what a view shows: each object's place, share and rendered colour, and for a model that can see, the
    picture too. It changes nothing. Use it after building something whose looks matter."""
    if len(current_call().report.pictures) >= MAX_PICTURES:
        raise AxiomError(f"One step can take up to {MAX_PICTURES} pictures.")
    if editor:
        view = "VIEWPORT" if editor.upper() == "VIEW_3D" else "EDITOR"
    elif frames and view == "FOUR_VIEWS":
        view = "FRAMES"
    if frames and view != "FRAMES":
        raise AxiomError("look takes frames only with the view FRAMES.")
    subjects = [item.name for item in with_descendants(list(map(find_object, object_names)))] if object_names else []
    flush_edit_mode()
    evaluate()
    if view == "EDITOR":
        return {"editor": screenshots.capture_editor(path := new_picture_path(), editor), **_attach(path)}
    if view == "VIEWPORT" and not (bpy.app.background or subjects):
        screenshots.draw_viewport(path := new_picture_path(), _PIXELS)
        shading = screenshots.viewport_area().spaces.active.shading.type
        note = _LEGEND
        if shading == "SOLID":
            note += " Solid shading shows viewport colours, which a render may not have."
        return {"views": [_in_viewport()], "shading": shading, "note": note, **_attach(path)}
    viewport = screenshots.describe_viewport() if view == "VIEWPORT" else None
    scene: Any = bpy.context.scene
    if view in ("CAMERA", "VIEWPORT") and not (viewport or scene.camera):
        raise AxiomError("The scene has no active camera. Add one with create_camera, or use the view FOUR_VIEWS.")
    task = partial(
        render_preview,
        view=view,
        pixels=_PIXELS,
        samples=_SAMPLES,
        subjects=subjects,
        frames=_frames(frames),
        viewport=viewport,
    )
    return Job(task, _collect_preview, _RENDER_SECONDS)


def _frames(given: list[int] | None) -> list[int]:
    if given and len(given) > MAX_FRAMES:
        raise AxiomError(f"look takes up to {MAX_FRAMES} frames, not {len(given):,}.")
    scene: Any = bpy.context.scene
    # The last frame is left out, since in a loop it is the first again.
    spread = np.linspace(scene.frame_start, scene.frame_end, _DEFAULT_FRAMES, endpoint=False).round().astype(int)
    return sorted(set(given or spread.tolist()))


def _collect_preview(views: list[Json], job_folder: Path) -> Json:
    shutil.move(job_folder / "picture.png", path := new_picture_path())
    return {"views": views, "note": f"From a quick, noisy Cycles render. {_LEGEND}", **_attach(path)}


def _attach(path: Path) -> Json:
    """Adds a picture to the step's report."""
    current_call().report.pictures += read_pictures([path])
    current_call().picture_files.append(str(path))
    return {"file": str(path)}


def _in_viewport() -> Json:
    """The objects that fill most of the viewport, judged by bounding box, since it gives no object for a pixel."""
    ranking, view = Ranking(), View.of_viewport()
    assert view
    shares = view.shares(ranking.layout, ranking.solid_rows)
    ranked = ((ranking.items[ranking.solid_rows[row]], shares[row]) for row in np.argsort(-shares) if shares[row] >= 0)
    seen = itertools.islice((pair for pair in ranked if pair[0].visible_get()), _MAX_LISTED_IN_VIEW)
    return {
        "view": "viewport",
        "objects": [{"name": item.name, "percent": float(f"{100 * share:.2g}")} for item, share in seen],
    }
