"""Work on a rigged and animated character."""

import json
import re
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...task import Outcome, require
from ..measures import close, named, now_and_before, over, points, real_work, require_declined
from ..scenes import parts
from ..scenes.character import BONES, character, faces_around, vertices_around
from ..scenes.parts import scene

_FRAMES = range(1, 50, 4)
_BODY_MOVES = ("objects/Body/shape", "objects/Rig/pose", "objects/Hat/placement", "objects/Lantern*/placement")
_WAVE = ("actions/Wave/*", "objects/Rig/animation", *_BODY_MOVES)
_FACE = ("actions/Face/*", "objects/Body/shape_key_animation", "objects/Body/shape")


def _her() -> Any:
    return points("Body", "Hat", "Lantern")


def _require_retimed(outcome: Outcome, frames: list[float], measure: Any = _her, within: float = 0.002) -> None:
    """At each of these frames, the scene must be as it was at the matching one of `_FRAMES`."""
    now = over(frames, measure)
    outcome.start_again()
    for frame, found, old, wanted in zip(frames, now, _FRAMES, over(_FRAMES, measure), strict=True):
        require(close(found, wanted, within), f"Frame {frame:g} is not as frame {old} was.")


@real_work("animation", character, changes=(*_WAVE, *_FACE, "scene/frame_end", "scene/markers"))
def half_speed(outcome: Outcome) -> None:
    require(97 <= scene().frame_end <= 100, f"The scene ends at frame {scene().frame_end}, not 97.")
    _require_retimed(outcome, [2 * frame - 1 for frame in _FRAMES])


@real_work("animation", character, changes=_FACE)
def smile_later(outcome: Outcome) -> None:
    def value(name: str, delay: int) -> Any:
        key = named("Body").data.shape_keys.key_blocks[name]
        return over([frame + delay for frame in _FRAMES], lambda: key.value)

    smile, breath = value("Smile", 8), value("Breath", 0)
    outcome.start_again()
    require(close(smile, value("Smile", 0)), "The smile does not come 8 frames later.")
    require(close(breath, value("Breath", 0)), "The breathing has changed.")


_RANGE_AND_RATE = ("scene/frame_end", "scene/render.fps", "scene/markers")
_DOLLY_AND_FLICKER = ("actions/Dolly/*", "actions/Flicker/*", "objects/Camera/placement", "actions/Idle/keys")


@real_work("animation", character, changes=(*_WAVE, *_FACE, *_RANGE_AND_RATE, *_DOLLY_AND_FLICKER))
def thirty_frames_a_second(outcome: Outcome) -> None:
    def everything() -> Any:
        return [*_her().ravel(), *named("Camera").matrix_world.translation, named("Lantern Glow").data.energy / 10]

    require((scene().render.fps, scene().frame_end) == (30, 61), "The scene is not 61 frames at 30 a second.")
    require([marker.frame for marker in scene().timeline_markers] == [31], "The marker is not on frame 31.")
    _require_retimed(outcome, [1 + (frame - 1) * 1.25 for frame in _FRAMES], everything)


def _with_stray_weights() -> None:
    character()
    named("Body").vertex_groups["forearm.R"].add(vertices_around("thigh.L")[17:20], 0.4, "REPLACE")


@real_work("rigging", _with_stray_weights, changes=("objects/Body/weights", "objects/Body/shape"))
def leg_that_follows_the_arm(outcome: Outcome) -> None:
    now, wanted = now_and_before(outcome, lambda: over(_FRAMES, _her), character)
    require(close(now, wanted), "She does not deform as she would without the stray weights.")


def _with_a_loose_badge() -> None:
    character()
    badge = parts.box((0.06, 0.01, 0.06))
    parts.solid("Badge", [badge], bpy.data.materials["Brass"], bpy.data.collections["Mira"], (0.04, -0.22, 1.3))
    scene().frame_set(25)


@real_work("rigging", _with_a_loose_badge, edits=("Badge",))
def pin_the_badge(outcome: Outcome) -> None:
    def from_the_spine() -> Any:
        matrix = (named("Rig").matrix_world @ named("Rig").pose.bones["spine"].matrix).inverted()
        return [matrix @ Vector(point) for point in points("Badge")]

    now = over(_FRAMES, from_the_spine)
    outcome.start_again()
    (wanted,) = over([25], from_the_spine)
    require(all(close(found, wanted) for found in now), "The badge does not keep its place on the spine.")


_RENAMED = (
    "objects/Rig/bones",
    "objects/Body/weights",
    "objects/Lantern/parent",
    "actions/Wave/keys",
    "actions/Idle/keys",
)


@real_work("game", character, changes=_RENAMED)
def engine_bone_names(outcome: Outcome) -> None:
    def idling() -> Any:
        data = named("Rig").animation_data
        data.action = named("Idle", "actions")
        if hasattr(data, "action_slot"):
            data.action_slot = data.action.slots[0]
        return over([31], _her)

    wanted = [name.replace(".L", "_l").replace(".R", "_r") for name in BONES]
    require(sorted(named("Rig").data.bones.keys()) == sorted(wanted), "The bones do not have the engine's names.")
    require(close(*now_and_before(outcome, idling)), "The action Idle no longer moves her.")


def _with_subdivision() -> None:
    character()
    modifiers = named("Body").modifiers
    modifiers.new("Subdivision", "SUBSURF").render_levels = 1
    modifiers.move(1, 0)


_NEW_MESH = ("mesh", "smoothing", "face_materials", "uvs", "weights", "shape*", "modifiers")


@real_work("game", _with_subdivision, changes=(*(f"objects/Body/{part}" for part in _NEW_MESH), "actions/Face/name"))
def apply_under_shape_keys(outcome: Outcome) -> None:
    def posed_and_frowning() -> Any:
        posed = over(_FRAMES, _her)
        named("Body").data.shape_keys.key_blocks["Frown"].value = 1
        return np.concatenate([posed, over([1], _her)])

    body = named("Body")
    require([modifier.type for modifier in body.modifiers] == ["ARMATURE"], "The modifiers are not just the Armature.")
    keys = body.data.shape_keys.key_blocks.keys() if body.data.shape_keys else []
    require(keys == ["Basis", "Smile", "Frown", "Breath"], "Shape keys are lost.")
    require(body.data.uv_layers and any(face.material_index for face in body.data.polygons), "UVs or skin are lost.")
    require(close(*now_and_before(outcome, posed_and_frowning)), "She does not look and move as before.")


@real_work("game", character)
def export_the_character(outcome: Outcome) -> None:
    require((path := outcome.folder / "mira.glb").is_file(), "There is no mira.glb.")
    content = path.read_bytes()
    require(content[:4] == b"glTF", "mira.glb is no binary glTF file.")
    gltf = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    meshes = {node["name"]: node for node in gltf.get("nodes", ()) if "mesh" in node}
    require(meshes.keys() == {"Body", "Hat", "Lantern"}, f"The file's meshes are {sorted(meshes)}.")
    require("skin" in meshes["Body"] and "cameras" not in gltf, "The body has no skin, or the file has a camera.")
    targets = gltf["meshes"][meshes["Body"]["mesh"]]["primitives"][0].get("targets", ())
    require(len(targets) == 3, "The shape keys are not in the file.")
    moved = {channel["target"]["path"] for clip in gltf.get("animations", ()) for channel in clip["channels"]}
    require(moved >= {"rotation", "weights"}, "The wave or the face's animation is not in the file.")


def _editing_her_head() -> None:
    character()
    parts.edit_faces("Body", faces_around("head"))


@real_work("selection", _editing_her_head, changes=("objects/Body/mesh", "objects/Body/shape*"))
def raise_the_selection_in_every_key(outcome: Outcome) -> None:
    def keys() -> Any:
        data = named("Body").data
        require(data.shape_keys, "The shape keys are gone.")
        return np.array([[point.co for point in key.data] for key in data.shape_keys.key_blocks])

    now, wanted = now_and_before(outcome, keys, character)
    wanted[:, vertices_around("head"), 2] += 0.04
    require(close(now, wanted), "The head is not 4 cm higher in every shape key, with all else in place.")


@real_work("analysis", character)
def top_of_the_wave(outcome: Outcome) -> None:
    bone = named("Rig").pose.bones["forearm.R"]
    highest = 1 + int(over(range(1, 50), lambda: bone.tail.z).argmax())
    stated = re.search(r"frame\W+(\d+)", outcome.answer, re.IGNORECASE)
    require(stated and int(stated[1]) == highest, f"The first frame that the answer names is not {highest}.")


@real_work("refusal", character)
def no_blink_key(outcome: Outcome) -> None:
    require_declined(outcome, r"blink.*key|key.*blink")
