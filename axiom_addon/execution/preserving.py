"""Holds a tool to what it declares that it preserves. If it did not, the step fails and is rolled back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import bpy
import numpy as np

from ...safety.policy import Stopped
from ..inspection.animation import action_strips
from ..inspection.arrays import Array
from ..inspection.clip_bounds import boxes_at, frames_of
from ..inspection.context import borrowed
from ..inspection.datablocks import session_uids
from ..inspection.dependencies import with_dependents, with_inputs
from ..inspection.evaluated_geometry import GeometryReader
from ..inspection.geometry import has_geometry
from ..inspection.imprints import Imprint, drawn, tolerance_of
from ..inspection.other_frames import graphs_at, is_simulated, telling_frames
from ..inspection.space import metres_per_unit
from ..inspection.visibility import temporarily_visible
from .call import current_call

# Of more objects than this, an even sample is compared.
MAX_WATCHED = 300
MAX_CLIPS = 20
OnChange = Literal["refuse", "warn", "ignore"]
# None stands for the scene as it is, with any pose that is not yet keyed.
Frame = int | None


class NotPreserved(Stopped):
    """The tool's work is done by then, so a script must not be able to catch this and carry on."""


@dataclass(frozen=True)
class Preserved:
    """The objects keep their shape keys and rigs. They, and all that depends on them, are drawn where they were."""

    objects: Sequence[Any]
    # What a change of the drawn shape leads to: at the present frame, and at others.
    now: OnChange = "refuse"
    at_other_frames: OnChange = "refuse"
    # What to do instead. It ends the refusal.
    remedy: str = ""
    # Whether the objects' origins may move. An empty has nothing else.
    moves_origins: bool = False
    # Whether the objects become one.
    merges: bool = False
    # Modifiers whose effect is meant to change. They are switched off for the comparison.
    changing_modifiers: Sequence[Any] = ()


@contextmanager
def preserving(promise: Preserved, tool_name: str, note: Callable[[str], None]) -> Iterator[None]:
    rigging, subjects = _rigging(promise.objects), {item.session_uid for item in promise.objects}
    newest = max(session_uids(bpy.data.objects), default=0) if promise.merges else None
    shapes = _Shapes(promise) if promise.now != "ignore" else None
    yield
    uids = zip(session_uids(bpy.data.objects), bpy.data.objects, strict=True)
    results = [item for uid, item in uids if uid in subjects or (newest is not None and uid > newest)]
    changes: list[tuple[OnChange, str, str]] = []
    if results and (lost := sorted(rigging - _rigging(results))):
        on_loss: OnChange = "warn" if promise.now == "warn" else "refuse"
        changes.append((on_loss, results[0].name, f"lose {', '.join(lost[:3])}"))
    changes += shapes.changes(results if promise.merges else []) if shapes else ()
    for on_change, name, change in changes:
        if on_change == "refuse":
            message = f"{tool_name} would make {name!r} {change}, so it was not done. {promise.remedy}"
            raise NotPreserved(message.strip())
    for _, name, change in changes:
        current_call().warn("not_preserved", name, f"{tool_name} made {name!r} {change}.")
    if shapes and shapes.frames and not (changes or promise.changing_modifiers):
        clips = f", and in each of {len(shapes.clips)} muted clips" if shapes.clips else ""
        note(f"Checked: all is drawn as it was, now, at frames {', '.join(map(str, shapes.frames))}{clips}.")


def _rigging(items: Sequence[Any]) -> set[str]:
    found = set()
    for item in items:
        found |= {f"the rig {rig.name!r}" for rig in (m.object for m in item.modifiers if m.type == "ARMATURE") if rig}
        if keys := getattr(item.data, "shape_keys", None):
            found |= {f"the shape key {block.name!r}" for block in keys.key_blocks[1:]}
    return found


class _Shapes:
    """Where the objects and their dependents are drawn before the tool runs. It keeps no reference to them."""

    def __init__(self, promise: Preserved) -> None:
        self._promise, subjects = promise, set(promise.objects)
        items = with_dependents(promise.objects)
        if promise.moves_origins:
            items = [item for item in items if item not in subjects or has_geometry(item) or item.pose]
        items = items[:: len(items) // (MAX_WATCHED + 1) + 1]
        self._names = {item.session_uid: item.name for item in items}
        self._merged = {item.session_uid for item in subjects if promise.merges}
        playable = [item for item in items if not is_simulated(item)] if promise.at_other_frames != "ignore" else []
        self.frames, self._playable = telling_frames(playable), {item.session_uid for item in playable}
        self._imprints: dict[Frame, dict[int, Imprint]] = {}
        with self._evaluations(items, playable) as evaluations:
            for frame, graph, present in evaluations:
                reader = GeometryReader(graph=graph)
                self._imprints[frame] = {item.session_uid: Imprint.of(drawn([item], graph, reader)) for item in present}
        self.clips = {} if promise.merges or promise.changing_modifiers else _idle_clips(playable)

    @contextmanager
    def _evaluations(self, items: list[Any], playable: list[Any]) -> Iterator[Iterator[tuple[Frame, Any, list[Any]]]]:
        def each() -> Iterator[tuple[Frame, Any, list[Any]]]:
            yield None, bpy.context.evaluated_depsgraph_get(), items
            for frame, graph in zip(self.frames, graphs, strict=False):
                yield frame, graph, playable

        with ExitStack() as stack:
            stack.enter_context(temporarily_visible(items))
            for modifier in self._promise.changing_modifiers:
                stack.enter_context(borrowed(modifier, show_viewport=False))
            graphs = stack.enter_context(graphs_at(self.frames, playable))
            yield each()

    def changes(self, merged: list[Any]) -> list[tuple[OnChange, str, str]]:
        """The largest change at the present frame, or else at another. `merged` is what the merged objects became."""
        uids = zip(session_uids(bpy.data.objects), bpy.data.objects, strict=True)
        others = {uid: item for uid, item in uids if uid in self._names and uid not in self._merged}
        playable = [*(item for uid, item in others.items() if uid in self._playable), *merged]
        largest: list[tuple[float, str, Frame]] = []
        with self._evaluations([*others.values(), *merged], playable) as evaluations:
            for frame, graph, _ in evaluations:
                reader = GeometryReader(graph=graph)
                whole = drawn(merged, graph, reader)
                for uid, imprint in self._imprints.get(frame, {}).items():
                    if uid in self._merged:
                        largest.append((imprint.distance_from(whole, as_a_part=True), self._names[uid], frame))
                    elif uid in others:
                        distance = imprint.distance_from(drawn([others[uid]], graph, reader))
                        largest.append((distance, self._names[uid], frame))
        found: list[tuple[OnChange, str, str]] = []
        for on_change, is_now in ((self._promise.now, True), (self._promise.at_other_frames, False)):
            moved = [entry for entry in largest if entry[0] and (entry[2] is None) == is_now]
            if moved and not found:
                distance, name, frame = max(moved, key=lambda entry: entry[0])
                when = "" if is_now else f" at frame {frame}"
                found.append((on_change, name, f"move or change shape by {distance * metres_per_unit():.2g} m{when}"))
        for (rig, action), boxes in _idle_clips(playable).items() if self.clips and not found else ():
            distance = np.abs(boxes - self.clips.get((rig, action), boxes)).max()
            if distance > tolerance_of(boxes[0]):
                change = f"move by {distance * metres_per_unit():.2g} m in the clip {action!r}"
                return [(self._promise.at_other_frames, rig, change)]
        return found


def _idle_clips(items: list[Any]) -> dict[tuple[str, str], Array]:
    """For each action that a rig among the objects has in a muted track: the bounds of what it would move."""
    found: dict[tuple[str, str], Array] = {}
    for rig in (item for item in items if item.pose and item.animation_data):
        muted = (track for track in rig.animation_data.nla_tracks if track.mute)
        strips = (strip for track in muted for strip in action_strips(track.strips))
        actions = list(dict.fromkeys(strip.action for strip in strips))[: MAX_CLIPS - len(found)]
        parts = [item for item in items if rig in with_inputs([item])] if actions else []
        found |= {(rig.name, action.name): boxes_at(parts, frames_of(action), action) for action in actions}
    return found
