"""What "this" will mean in the next prompt, and the line above the prompt that shows it."""

from typing import Any

import bpy

from ...transcript.entries import Subject
from ..inspection.editors import chosen_in_editor
from .widgets import Button, Pane, translated

# For each kind: its icon, its words for one, and its words for several.
_KINDS = {
    "objects": ("OBJECT_DATA", "{name}", "{name} and {more:,} more"),
    "faces": ("FACESEL", "1 face of {name}", "{count:,} faces of {name}"),
    "edges": ("EDGESEL", "1 edge of {name}", "{count:,} edges of {name}"),
    "vertices": ("VERTEXSEL", "1 vertex of {name}", "{count:,} vertices of {name}"),
    "bones": ("BONE_DATA", "The bone {name}", "{count:,} bones"),
    "nodes": ("NODE", "The node {name}", "{count:,} nodes of {name}"),
    "tree": ("NODETREE", "The nodes of {name}", "The nodes of {name}"),
    "keyframes": ("KEYFRAME_HLT", "1 keyframe of {name}", "{count:,} keyframes of {name}"),
    "channels": ("FCURVE", "1 channel of {name}", "{count:,} channels of {name}"),
    "strips": ("SEQUENCE", "The strip {name}", "{count:,} strips"),
    "lines": ("TEXT", "1 line of {name}", "{count:,} lines of {name}"),
    "text": ("TEXT", "{name}", "{name}"),
    "image": ("IMAGE_DATA", "{name}", "{name}"),
    "uvs": ("UV", "The selected UVs of {name}", ""),
}
_UNCOUNTED_KEYS = "The selected keyframes"
_LEAVE_OUT = 'This is what "this" means in your prompt. Click to leave it out'
_TAKE_IN = "This is left out of your prompt. Click to take it in again"
# The line that the artist has clicked. Another selection has another line, and so counts again.
_left_out = ""


def line_here() -> tuple[str, str]:
    """The words and the icon for the context's editor. No words if nothing is selected."""
    if not (chosen := chosen_in_editor()):
        return "", "NONE"
    icon, one, several = _KINDS[chosen.kind]
    count = 1 if chosen.amount is None else chosen.amount
    words = _UNCOUNTED_KEYS if chosen[:2] == ("keyframes", None) else one if count == 1 else several
    return translated(words, name=chosen.name, count=count, more=count - 1), icon


def take_subject() -> Subject:
    """For a prompt that is being sent from the context's editor."""
    global _left_out
    from ..tools.scene.editors import describe_editor

    label, was_left_out, _left_out = line_here()[0], _left_out, ""
    if label and label == was_left_out:
        return Subject(is_left_out=True)
    if not (details := describe_editor()) and not label and _has_own_selection():
        details = {"editor": bpy.context.area.ui_type, "selected": "nothing"}  # type: ignore[union-attr]
    return Subject(label, details)


def _has_own_selection() -> bool:
    space: Any = bpy.context.space_data
    return bool(space and space.type in ("SEQUENCE_EDITOR", "TEXT_EDITOR", "IMAGE_EDITOR"))


def toggle(label: str) -> None:
    global _left_out
    _left_out = "" if label == _left_out else label


def draw_subject(pane: Pane, *, can_be_clicked: bool = True) -> None:
    label, icon = line_here()
    if not label:  # The line keeps its room, or Stop would jump when a step changed the selection.
        pane.dimmed().one_line(translated("Nothing is selected"), "BLANK1")
        return
    is_left_out = label == _left_out
    text = translated("Left out: {subject}", subject=label) if is_left_out else label
    if can_be_clicked:
        tooltip = f"{label}\n{translated(_TAKE_IN if is_left_out else _LEAVE_OUT)}"
        line = Button("axiom.leave_out", text, "X" if is_left_out else icon, {"label": label, "tooltip": tooltip})
        (pane.dimmed() if is_left_out else pane).link(line)
    else:
        pane.dimmed().one_line(text, icon)
