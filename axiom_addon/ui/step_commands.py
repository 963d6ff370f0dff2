"""What can be done with a step that has been unfolded, and with the code in a reply."""

import json
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...transcript.entries import Entry
from ...transcript.prose import site_of
from ...transcript.step_source import EDITED_CODE_MARK, source_of
from ..mcp_host.host import mcp_host
from .chat import chat
from .commands import command, soon
from .tweaking import tweaking
from .widgets import translated

OUTSIDE = "outside"
_TEXT_NAME = "Axiom step {}.py"


def entry_at(key: str) -> Entry:
    """`key` is "EXCHANGE/ENTRY", such as 3/1, or OUTSIDE followed by the number of a client's call."""
    if key.startswith(OUTSIDE):
        records = mcp_host.queue.records if mcp_host.queue else ()
        if not (found := [record.entry for record in records if key == f"{OUTSIDE}/{record.number}"]):
            raise AxiomError("That call is no longer kept.")
        return found[0]
    exchange, entry = map(int, key.split("/"))
    return chat.exchanges[exchange].entries[entry]


def _code_at(key: str) -> str:
    """`key` is an entry's key, or that and the number of a code block in the reply, such as 3/1/2."""
    from ...core.markdown import blocks

    if key.count("/") == 2:
        reply, _, number = key.rpartition("/")
        return list(blocks(entry_at(reply).text))[int(number)].text
    entry = entry_at(key)
    return source_of(entry.step["tool"], entry.step["args"]) if entry.step else entry.text


@command("Select")
def select_object(name: str) -> None:
    """Select this object"""
    select_objects([name])


def select_objects(names: list[str]) -> None:
    """Selects those that can be selected, and makes the first of them active."""
    from ..execution.modes import enter_object_mode
    from ..inspection.context import in_viewport

    layer: Any = bpy.context.view_layer
    if not (present := [item for name in names if (item := layer.objects.get(name))]):
        raise AxiomError(f"{names[0]} is no longer in this view layer.")
    if not (items := [item for item in present if item.visible_get() and not item.hide_select]):
        raise AxiomError(f"{present[0].name} is hidden or locked, so it cannot be selected.")
    with in_viewport():
        enter_object_mode()
    for other in list(layer.objects.selected):
        other.select_set(False)
    for item in items:
        item.select_set(True)
    layer.objects.active = items[0]


@command("Copy")
def copy(key: str) -> None:
    """Copy to the clipboard"""
    bpy.data.window_managers[0].clipboard = _code_at(key)


@command("Open Link")
def open_link(address: str) -> None:
    """Open this page in the web browser"""
    if not site_of(address):
        raise AxiomError("Axiom opens only addresses that start with http or https.")
    bpy.ops.wm.url_open(url=address)


@command("Show Me")
def show_me(place: str) -> None:
    """Open this menu or tab. Nothing is changed"""
    from .show_me import show

    show(json.loads(place))


@command("Run")
def run_code(key: str) -> None:
    """Run this code through the guard, as one undo step"""
    arguments = {"code": _code_at(key)}
    chat.unfolded.add(key.partition("/")[0])  # The reply moves under Earlier, and its next block may be wanted too.
    soon(lambda: chat.run_step(translated("Code from a reply"), "execute_code", arguments))


@command("Edit Code")
def edit_code(key: str) -> None:
    """Open the code in the Text Editor, whose header has a button that runs it through the guard"""
    from ..execution.rewind import keep_edited_text
    from ..inspection.context import in_viewport
    from ..inspection.screen import largest_area

    code, name = _code_at(key), _TEXT_NAME.format(key.replace("/", "-"))
    known: Any = bpy.data.texts.get(name)
    # A text that holds the user's edits is never written over.
    text = known if known and known.as_string() == code else keep_edited_text(name, code, key, is_new=True)
    if not largest_area("TEXT_EDITOR"):
        with in_viewport():
            screen: Any = bpy.context.screen
            before = set(screen.areas)
            bpy.ops.screen.area_split(direction="VERTICAL", factor=0.45)
            (set(screen.areas) - before or {bpy.context.area}).pop().type = "TEXT_EDITOR"
    if found := largest_area("TEXT_EDITOR"):
        space = found[1].spaces.active
        space.text, space.top, space.show_region_ui = text, 0, False


@command("Run with Axiom")
def run_text(name: str) -> None:
    """Run this text through the guard, as one undo step. The latest step's code runs in that step's place"""
    text: Any = bpy.data.texts[name]
    arguments, key = {"code": text.as_string()}, text.get(EDITED_CODE_MARK)

    def run() -> None:
        if tweaking.is_at(key):
            tweaking.redo_as_script(arguments)
        else:
            chat.run_step(name, "execute_code", arguments)

    soon(run)


def draw_in_text_header(header: Any, context: Any) -> None:
    if (text := context.space_data.text) and EDITED_CODE_MARK in text:
        header.layout.operator("axiom.run_text", icon="PLAY").name = text.name
