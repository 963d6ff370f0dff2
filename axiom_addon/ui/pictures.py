"""Pictures in the panel: those that steps took, and those that go with a prompt."""

import base64
from pathlib import Path
from typing import Any

import bpy
import bpy.utils.previews

from ...core.errors import AxiomError
from .chat import chat
from .commands import FINISHED, command, registered
from .widgets import Pane

_ICON_UNIT = 20
_MAX_LOADED = 200
_VIEWPORT_PIXELS = 1024
_previews: list[Any] = []


def icon_of(path: str) -> int:
    if not _previews:
        _previews.append(bpy.utils.previews.new())
    if path not in _previews[0]:
        if len(_previews[0]) >= _MAX_LOADED:
            _previews[0].clear()
        _previews[0].load(path, path, "IMAGE")
    return int(_previews[0][path].icon_id)


def forget_previews() -> None:
    if _previews:
        bpy.utils.previews.remove(_previews.pop())


def draw_picture(pane: Pane, path: str, largest: float = 12) -> None:
    if not Path(path).is_file():
        pane.dimmed().say("This picture is no longer kept.")
        return
    pane.layout.template_icon(icon_of(path), scale=min(pane.width / pane.scale / _ICON_UNIT, largest))


def _room_for_picture() -> Path:
    from ..inspection.pictures import MAX_PICTURES, new_picture_path

    if len(chat.attachments) >= MAX_PICTURES:
        raise AxiomError(f"A prompt takes at most {MAX_PICTURES} pictures.")
    return new_picture_path()


@registered
class AXIOM_OT_attach_image(bpy.types.Operator):
    """Show the model a picture with the next prompt"""

    bl_idname = "axiom.attach_image"
    bl_label = "Attach Image"
    bl_options = {"INTERNAL"}

    filepath: bpy.props.StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_image: bpy.props.BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: bpy.props.BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Any) -> set[Any]:
        from ..inspection.pictures import read_pictures

        with chat.reporting():
            copy, (picture,) = _room_for_picture(), read_pictures([Path(bpy.path.abspath(self.filepath))])
            copy.write_bytes(base64.b64decode(picture))
            chat.attachments.append(str(copy))
        return FINISHED


@command("Attach Viewport")
def attach_viewport() -> None:
    """Show the model the viewport, as it is now, with the next prompt"""
    from ..inspection.screenshots import draw_viewport

    draw_viewport(path := _room_for_picture(), _VIEWPORT_PIXELS)
    chat.attachments.append(str(path))


@command("Remove Picture")
def detach(number: int) -> None:
    """Leave this picture out"""
    del chat.attachments[number : number + 1]
