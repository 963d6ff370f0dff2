"""After a crash, the panel offers the scene as it was at the last good step, with its conversation."""

import functools
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...storage.conversations import StoredConversation, folder_for
from ...storage.crashes import Crash, left_by_crashes
from .chat import Confirmation, chat
from .commands import command, soon
from .widgets import Pane, button, translated

_SETTLE_SECONDS = 0.1


@functools.cache  # The panel asks each time that it is drawn.
def _offer() -> tuple[Crash, str] | None:
    """The latest crash whose scene is newer than its file, and that file's path."""
    for crash in left_by_crashes():
        from ..inspection.blend.blocks import original_path_of

        with suppress(OSError, ValueError):
            original = original_path_of(crash.scene)
            if not (original and Path(original).is_file() and Path(original).stat().st_mtime > crash.saved_at):
                return crash, original
    return None


def draw_crash_offer(pane: Pane) -> None:
    if (offer := _offer()) and not chat.is_busy:
        crash, original = offer
        box = pane.box()
        box.say(
            "Blender closed unexpectedly. Axiom has {file} as it was at {time}, with its conversation.",
            "RECOVER_LAST",
            file=Path(original).name or translated("your unsaved scene"),
            time=time.strftime("%Y-%m-%d %H:%M", time.localtime(crash.saved_at)),
        )
        box.buttons(button("recover_scene", "Recover"), button("dismiss_crash", "Dismiss"))


@command("Recover")
def recover_scene() -> None:
    """Open the scene as it was before the crash. Your saved file stays as it is until you save"""
    if bpy.data.is_dirty:
        question = translated("Close the open scene, and lose what is not saved in it?")
        chat.confirmation = Confirmation(question, {"Recover": lambda: soon(_recover)})
    else:
        soon(_recover)


@command("Dismiss")
def dismiss_crash() -> None:
    """Stop offering this scene. It is moved among the recovery copies"""
    from ..execution.pixel_backup import write_pictures_in

    offer = _offer()
    _offer.cache_clear()
    if offer:
        write_pictures_in(offer[0].scene.parent)
        offer[0].put_away()


def _recover() -> None:
    from ..execution import undo
    from ..execution.pixel_backup import restore_paint_from
    from ..inspection.blend_copy import open_as_original
    from ..inspection.context import in_viewport

    if not (offer := _offer()):
        return
    crash, original = offer
    preferences: Any = bpy.context.preferences
    try:
        open_as_original(crash.scene, original, runs_scripts=preferences.filepaths.use_scripts_auto_execute)
    except RuntimeError as error:
        raise AxiomError(f"Blender cannot open {crash.scene}: {str(error).removeprefix('Error: ').strip()}") from None
    with in_viewport():
        restore_paint_from(crash.scene.parent)
    # A push tells Blender that the scene is not saved. It must come after Blender has noted that a file was opened.
    bpy.app.timers.register(lambda: undo.push("Recover"), first_interval=_SETTLE_SECONDS)
    conversation = crash.conversation
    dismiss_crash()
    if conversation and conversation.is_file() and conversation.parent == folder_for(original):
        chat.switch_to(StoredConversation.load(conversation, original))
