"""The strips of the Video Sequencer."""

from collections.abc import Iterator
from typing import Any

import bpy

from ....core.report import Json
from ..values import present
from .paging import Part, Rows, few


def strips_of(holder: Any) -> Any:
    """The strips of a sequence editor or a meta strip. Before Blender 4.4 they were called sequences."""
    return _either(holder, "strips", "sequences") or ()


def _either(owner: Any, name: str, older_name: str) -> Any:
    return getattr(owner, name) if hasattr(owner, name) else getattr(owner, older_name, None)


def _frames(strip: Any) -> list[int]:
    """The first and the last frame that it shows."""
    return [_either(strip, "left_handle", "frame_final_start"), _either(strip, "right_handle", "frame_final_end") - 1]


def _walk(holder: Any) -> Iterator[tuple[Any, Any]]:
    for strip in sorted(strips_of(holder), key=lambda strip: (_frames(strip), strip.channel)):
        yield strip, holder
        if strip.type == "META":
            yield from _walk(strip)


def sequencer_part(name_part: str) -> Part:
    """Of every scene, since an edit is usually kept in a scene of its own."""
    scenes: list[Any] = sorted(bpy.data.scenes, key=lambda scene: scene != bpy.context.scene)
    found = (entry for scene in scenes for entry in _walk(scene.sequence_editor))
    return {
        "strips": Rows([entry for entry in found if name_part.casefold() in entry[0].name.casefold()], describe_strip)
    }


def describe_strip(found: tuple[Any, Any]) -> Json:
    strip, holder = found
    sound = getattr(strip, "sound", None)
    path = sound.filepath if sound else getattr(strip, "filepath", None)
    if strip.type == "IMAGE" and strip.elements:
        path = strip.directory + strip.elements[0].filename
    shown = (getattr(strip, name, None) for name in ("scene", "clip", "mask"))
    inputs = (getattr(strip, name, None) for name in ("input_1", "input_2"))
    channel = holder.channels[strip.channel] if strip.channel < len(holder.channels) else None
    return present(
        {
            "name": strip.name,
            "type": strip.type,
            "scene": strip.id_data.name,
            "in_meta_strip": getattr(holder, "name", None),
            "channel": strip.channel,
            "frames": _frames(strip),
            "trimmed_at_start": _either(strip, "left_handle_offset", "frame_offset_start") or None,
            "file": path,
            "images": strip.type == "IMAGE" and len(strip.elements),
            "shows": next((source.name for source in shown if source), None),
            "inputs": [source.name for source in inputs if source],
            "text": getattr(strip, "text", None),
            "volume": sound and round(strip.volume, 5),
            "blend_type": not sound and strip.blend_type,
            "opacity": not sound and strip.blend_alpha != 1 and round(strip.blend_alpha, 5),
            "modifiers": few(strip.modifiers, lambda modifier: modifier.type),
            "mute": strip.mute,
            "channel_muted": channel and channel.mute,
            "lock": strip.lock,
        }
    )
