"""The job that renders the scene as it is set up, into the user's files."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from .staging import play_to

# The first of each is the one that a new file gets.
SUFFIXES = {
    "PNG": (".png",),
    "JPEG": (".jpg", ".jpeg"),
    "OPEN_EXR": (".exr",),
    "OPEN_EXR_MULTILAYER": (".exr",),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "TARGA": (".tga",),
    "HDR": (".hdr",),
}
CONTAINERS = {"MPEG4": ".mp4", "QUICKTIME": ".mov", "MKV": ".mkv", "WEBM": ".webm", "AVI": ".avi"}
PROGRESS_FILE = "progress.json"
_MEDIA_TYPES = {"FFMPEG": "VIDEO", "OPEN_EXR_MULTILAYER": "MULTI_LAYER_IMAGE"}


def set_format(render: Any, name: str) -> None:
    """`name` is a picture format or a video container."""
    settings, file_format = render.image_settings, "FFMPEG" if name in CONTAINERS else name
    is_changed = settings.file_format != file_format or (name in CONTAINERS and render.ffmpeg.format != name)
    if is_changed:
        if hasattr(settings, "media_type"):  # Blender 5 offers only the formats of the present media type.
            settings.media_type = _MEDIA_TYPES.get(file_format, "IMAGE")
        try:
            settings.file_format = file_format
        except TypeError:
            raise AxiomError(f"This build of Blender cannot write {name}. PNG always works.") from None
        if name in CONTAINERS:
            render.ffmpeg.format, render.ffmpeg.codec = name, "WEBM" if name == "WEBM" else "H264"
        elif name == "OPEN_EXR_MULTILAYER":  # Depth and cryptomatte need every bit.
            settings.color_depth, settings.exr_codec = "32", "ZIP"
        keep_transparency(render)


def keep_transparency(render: Any) -> None:
    if render.film_transparent:
        with suppress(TypeError):  # The format has no alpha.
            render.image_settings.color_mode = "RGBA"


def format_of(render: Any) -> str:
    name = render.image_settings.file_format
    return str(render.ffmpeg.format if name == "FFMPEG" else name)


def partial_path(target: Path, folder: Path) -> Path:
    """Where the job with this folder builds a file, so that a rename can put the whole of it in place."""
    return target.with_name(f".{folder.name}.part")


def render_frames(
    folder: Path, frames: list[int], targets: list[str], replaced: list[str], file_format: str, devices: Json | None
) -> Json:
    """`replaced` are the targets that the user has allowed to be overwritten."""
    scene: Any = bpy.context.scene
    remove_other_outputs(scene)
    set_format(scene.render, file_format)
    if devices:
        _use_devices(devices)
    delivery = _Delivery(folder, set(replaced))
    bpy.app.handlers.render_stats.append(delivery.note_samples)
    if file_format in CONTAINERS:
        bpy.app.handlers.render_post.append(delivery.note_frame)
        play_to(scene, frames[0], has_played=False)
        scene.frame_start, scene.frame_end, scene.frame_step = frames[0], frames[-1], 1
        delivery.add(_render(scene, folder / f"movie{CONTAINERS[file_format]}", animation=True), Path(targets[0]))
    else:
        for number, (frame, target) in enumerate(zip(frames, targets, strict=True)):
            if number or frame != scene.frame_current or scene.rigidbody_world:  # Or a pose with no key would be lost.
                play_to(scene, frame, has_played=number > 0)
            delivery.add(_render(scene, folder / f"frame-{number}", write_still=True), Path(target))
            delivery.note_frame()
    delivery.finish()
    (folder / "copy.blend").unlink()
    return {"skipped_scripts": bpy.app.autoexec_fail}


def file_output_nodes() -> list[Any]:
    trees = [*bpy.data.node_groups, *(getattr(scene, "node_tree", None) for scene in bpy.data.scenes)]
    return [node for tree in trees if tree for node in tree.nodes if node.type == "OUTPUT_FILE"]


def remove_other_outputs(scene: Any) -> None:
    """These write to paths that nobody has approved."""
    for node in file_output_nodes():
        node.id_data.nodes.remove(node)
    for other in bpy.data.scenes:
        if hasattr(other.render, "use_render_cache"):
            other.render.use_render_cache = False
    scene.render.use_multiview = scene.render.use_file_extension = scene.render.use_placeholder = False
    scene.render.use_overwrite = True


def _use_devices(devices: Json) -> None:
    """This Blender started with factory preferences, which name no GPU."""
    context: Any = bpy.context
    preferences = context.preferences.addons["cycles"].preferences
    preferences.compute_device_type = devices["type"]
    preferences.refresh_devices()
    for device in preferences.devices:
        device.use = device.id in devices["ids"]


def _render(scene: Any, path: Path, **options: Any) -> Path:
    scene.render.filepath = str(path)
    bpy.ops.render.render(scene=scene.name, **options)
    if not path.is_file():
        raise AxiomError(f"Blender rendered no picture of frame {scene.frame_current}.")
    return path


class _Delivery:
    """New files appear as they are finished. Existing ones are replaced only once every frame is."""

    def __init__(self, folder: Path, replaced: set[str]) -> None:
        self._folder, self._replaced = folder, replaced
        self._held: list[tuple[Path, Path]] = []
        self._frames, self._share = 0, 0.0

    def note_samples(self, statistics: Any, *_: Any) -> None:
        if found := re.search(r"(?:Sample|Rendering) (\d+) ?/ ?([1-9]\d*)", str(statistics)):
            self._share = min(int(found[1]) / int(found[2]), 0.99)
            self._report()

    def note_frame(self, *_: Any) -> None:
        self._frames, self._share = self._frames + 1, 0
        self._report()

    def _report(self) -> None:
        with suppress(OSError):  # On Windows, while it is being read.
            (scratch := self._folder / "progress.new").write_text(json.dumps(self._frames + self._share))
            scratch.replace(self._folder / PROGRESS_FILE)

    def add(self, source: Path, target: Path) -> None:
        if str(target) in self._replaced:
            self._held.append((source, target))
        elif os.path.lexists(target):
            raise AxiomError(f"{target} appeared while rendering, and was not overwritten. Render to another path.")
        else:
            self._publish(source, target)

    def finish(self) -> None:
        for source, target in self._held:
            self._publish(source, target)

    def _publish(self, source: Path, target: Path) -> None:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, partial := partial_path(target, self._folder))
            partial.replace(target)
        except OSError as error:
            raise AxiomError(f"Cannot write {target}: {error.strerror}.") from None
