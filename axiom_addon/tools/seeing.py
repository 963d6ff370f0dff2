"""The tools that measure objects and take pictures of the scene."""

import base64
import itertools
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...core.pictures import MAX_SIDE_PIXELS
from ...core.report import Json
from ..execution.call import current_call
from ..execution.modes import flush_edit_mode, out_of_mesh_editing
from ..execution.registry import tool
from ..execution.schema import Between
from ..inspection import screenshots
from ..inspection.clip_bounds import boxes_at, frames_of
from ..inspection.distances import Body, describe_body, describe_pair
from ..inspection.pictures import new_picture_path, save_render_result
from ..inspection.ranking import Ranking
from ..inspection.rest_pose import rest_extent
from ..inspection.screen import View
from ..inspection.space import evaluate, extent
from ..jobs.job import Job
from ..jobs.rendering.omissions import left_out
from ..jobs.rendering.picture_files import shrink_picture
from ..jobs.rendering.previews import render_preview
from ..jobs.rendering.unsaved_values import driven_values
from .common.arguments import find_in, find_object, named_or_selected, with_descendants
from .common.paths import file_to_read
from .render.jobs import last_rendered_file
from .render.showing import attach, check_room_for_picture, keep_picture

MAX_MEASURED = 12
MAX_FRAMES = 9
_DEFAULT_FRAMES = 4
# The default sizes of a picture that must be rendered, and of one that is there already.
_PIXELS, _READY_PIXELS = 512, 768
_SAMPLES = {"DRAFT": 4, "GOOD": 16, "BEST": 96}
_MAX_FILE_BYTES = 2**30
_RENDER_SECONDS = 120
_MAX_LISTED_IN_VIEW = 8
_LEGEND = "percent is of the view's area, and at is from its left and bottom edges, 0 to 1."


@tool("reads", core=True, rare=("frames", "action_name"))
def measure(
    object_names: Annotated[list[str] | None, "default: the selection"] = None,
    frames: Annotated[list[Annotated[int, Between(-100_000, 100_000)]] | None, "also the bounds at these"] = None,
    action_name: Annotated[str | None, "also the bounds in this clip, even if it is muted"] = None,
) -> Json:
    """Measure real surfaces: one object's size, volume and what it touches, or each pair's distance, gap and overlap.
    An empty or a rig stands for its parts."""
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


@tool("reads", core=True, rare=("frames", "editor", "size", "quality", "path"))
def look(
    view: Annotated[
        Literal["FOUR_VIEWS", "CAMERA", "VIEWPORT", "FRAMES", "EDITOR", "RENDER", "ATTACHED"],
        "FOUR_VIEWS has even light, CAMERA the scene's; RENDER is the last finished one",
    ] = "FOUR_VIEWS",
    object_names: Annotated[list[str] | None, "only these"] = None,
    frames: Annotated[list[Annotated[int, Between(0, 100_000)]] | None, "for FRAMES; up to 9"] = None,
    editor: Annotated[str | None, "for EDITOR, such as OUTLINER or ShaderNodeTree"] = None,
    size: Annotated[int | None, "pixels", Between(64, MAX_SIDE_PIXELS)] = None,
    quality: Literal["DRAFT", "GOOD", "BEST"] = "DRAFT",
    path: Annotated[str | None, "a picture file to show instead"] = None,
) -> Any:
    """See a view, with each object's place, share and rendered colour. The artist sees it too."""
    check_room_for_picture()
    if view == "ATTACHED":
        return _show_attached()
    if path is not None or view == "RENDER":
        if object_names or frames or editor or view not in ("FOUR_VIEWS", "RENDER"):
            raise AxiomError("look shows a picture file or a finished render as it is, so it takes only a size then.")
        return _show_file(path, size or _READY_PIXELS)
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
        return {"editor": screenshots.capture_editor(file := new_picture_path(), editor), **attach(file)}
    if view == "VIEWPORT" and not (bpy.app.background or subjects):
        return _show_viewport(size or _READY_PIXELS)
    viewport = screenshots.describe_viewport() if view == "VIEWPORT" else None
    scene: Any = bpy.context.scene
    if view in ("CAMERA", "VIEWPORT") and not (viewport or scene.camera):
        raise AxiomError("The scene has no active camera. Add one with create_camera, or use the view FOUR_VIEWS.")
    has_own_light = bool(scene.camera and not subjects) if view == "FRAMES" else not (viewport or view == "FOUR_VIEWS")
    task = partial(
        render_preview,
        view=view,
        pixels=size or _PIXELS,
        samples=_SAMPLES[quality],
        denoises=quality != "DRAFT",
        subjects=subjects,
        frames=_frames(frames),
        viewport=viewport,
        driven={} if view == "FRAMES" else driven_values(),
    )
    lacking = list(left_out(scene, has_own_light=has_own_light))
    lacking += ["Python drivers"] if view == "FRAMES" and driven_values() else []
    collect = partial(_collect_preview, lacking, quality)
    return Job(task, collect, _RENDER_SECONDS, activity="Looking", is_repeated=True)


def _show_attached() -> Json:
    if not (pictures := current_call().request.memory.attached):
        raise AxiomError("The artist has attached no picture to this conversation.")
    for picture in pictures:
        check_room_for_picture()
        (path := new_picture_path()).write_bytes(base64.b64decode(picture))
        attach(path)
    return {"shows": "the pictures that the artist last attached"}


def _show_viewport(pixels: int) -> Json:
    screenshots.draw_viewport(path := new_picture_path(), pixels)
    shading = screenshots.viewport_area().spaces.active.shading.type
    note = f"{_LEGEND} This is the viewport, and the final render may differ."
    if shading == "SOLID":
        note += " Solid shading shows viewport colours, which a render may not have."
    return {"views": [_in_viewport()], "shading": shading, "note": note, **attach(path)}


def _show_file(path: str | None, pixels: int) -> Job:
    """With no path: the caller's own last render, or else the artist's."""
    if path is not None or (path := str(last_rendered_file() or "")):
        source = shown = str(file_to_read(path, _MAX_FILE_BYTES))
    elif save_render_result(saved := new_picture_path()):
        source, shown = str(saved), "Blender's Render Result"
    else:
        raise AxiomError("No render has finished yet. start_render makes one, and diagnose_render a small one.")
    scene: Any = bpy.context.scene
    view = {name: getattr(scene.view_settings, name) for name in ("view_transform", "look", "exposure", "gamma")}

    def collect(measured: Json, folder: Path) -> Json:
        return {"shows": shown, **measured, **attach(keep_picture(folder))}

    task = partial(shrink_picture, path=source, pixels=pixels, view=view)
    return Job(task, collect, _RENDER_SECONDS, copies_file=False, activity="Looking", is_repeated=True)


def _frames(given: list[int] | None) -> list[int]:
    if given and len(given) > MAX_FRAMES:
        raise AxiomError(f"look takes up to {MAX_FRAMES} frames, not {len(given):,}.")
    scene: Any = bpy.context.scene
    # The last frame is left out, since in a loop it is the first again.
    spread = np.linspace(scene.frame_start, scene.frame_end, _DEFAULT_FRAMES, endpoint=False).round().astype(int)
    return sorted(set(given or spread.tolist()))


def _collect_preview(lacking: list[str], quality: str, views: list[Json], folder: Path) -> Json:
    note = f"From a quick{', noisy' if quality == 'DRAFT' else ''} Cycles render. {_LEGEND}"
    if lacking:
        note += " The final render also has what is left out. diagnose_render shows that one."
    return {"views": views, "left_out": lacking, "note": note, **attach(keep_picture(folder))}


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
