"""The conversations of the open file: switching, deleting and exporting, and following Save As."""

import time
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import AxiomError
from ...core.home import PACKAGE_NAME, write_atomically
from ...storage.conversations import StoredConversation, copy_all, stored_for
from ...storage.prompts import sent_prompts
from ..inspection import step_marks
from .build_fields import build_fields
from .chat import Confirmation, chat
from .commands import FINISHED, command, registered
from .tweaking import tweaking
from .widgets import Button, Pane, button, translated

if TYPE_CHECKING:
    from ...storage.conversation_search import Match

_LISTED = 12
_MENU_WIDTH = 320
_SUFFIXES = {"MARKDOWN": ".md", "SCRIPT": ".py"}
_path_before_saving = ""
# What is in the search field, or None while that is closed.
_query: str | None = None
_matches: "list[Match]" = []


def _may_have_steps(blend: str) -> bool:
    """Opening and saving any other file is to cost nothing."""
    return bool(blend and (step_marks.in_file() or stored_for(blend)))


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def before_opening(*_: object) -> None:
    if chat.is_busy:
        chat.stop(reason := "Stopped, because another file was opened.")
        chat.problem = reason
    tweaking.withdraw()
    build_fields.shut_down()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def after_opening(*_: object) -> None:
    if _may_have_steps(bpy.data.filepath):
        from ..merging import identities

        identities.note_opened()
    chat.follow_opened_file()
    find_conversation(close=True)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def before_saving(*_: object) -> None:
    global _path_before_saving
    _path_before_saving = bpy.data.filepath


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def after_saving(path: str = "", *_: object) -> None:
    if _may_have_steps(path or bpy.data.filepath):
        from ..merging import identities

        identities.note_saved(path or bpy.data.filepath)
    source, target = _path_before_saving, bpy.data.filepath
    if source == target:
        return
    with chat.reporting():
        current = chat.loaded_conversation
        if source:
            copy_all(source, target, but=current.path if current else None)
        if current:
            current.move_to(target, keeps_original=bool(source))


@command("New Conversation")
def new_conversation() -> None:
    """Start a new conversation. This one is kept, and the scene stays as it is"""
    chat.start_afresh()


@command("Open Conversation")
def open_conversation(path: str, exchange: int = 0) -> None:
    """Go on with this conversation"""
    if Path(path) != chat.conversation.path:
        chat.switch_to(StoredConversation.load(Path(path), bpy.data.filepath))
    find_conversation(close=True)
    if 0 < exchange < len(chat.exchanges):  # It counts from 1, and the last one is always on show.
        chat.unfolded.add(str(exchange - 1))
        chat.earlier_offset = len(chat.exchanges) - 1 - exchange


@command("Delete Conversation")
def delete_conversation() -> None:
    """Delete this conversation. The scene stays as it is"""

    def delete() -> None:
        chat.stop()
        for exchange in chat.exchanges:
            for prompt in exchange.prompts:
                sent_prompts.remove(prompt)
        chat.conversation.delete()
        chat.start_afresh()

    chat.confirmation = Confirmation(translated("Delete this conversation for good?"), {"Delete": delete})


def _dated(title: str, changed: float) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(changed))}   {title}"


def window_manager_properties() -> dict[str, Any]:
    def search(_: Any, query: str) -> None:
        from ...storage import conversation_search

        global _query, _matches
        _query, _matches = query, list(islice(conversation_search.search(bpy.data.filepath, query), _LISTED))

    options: Any = {"SKIP_SAVE", "TEXTEDIT_UPDATE"}
    return {
        "axiom_search": bpy.props.StringProperty(name="Search", get=lambda _: _query or "", set=search, options=options)
    }


@command("Find Conversation")
def find_conversation(close: bool = False) -> None:
    """Search the names, prompts and replies of this file's conversations"""
    global _query
    manager: Any = bpy.data.window_managers[0]
    if close:
        _query = None
    else:
        manager.axiom_search = ""


def draw_search(pane: Pane) -> None:
    if _query is None:
        return
    box = pane.box()
    row = box.layout.row(align=True)
    row.prop(bpy.context.window_manager, "axiom_search", text="", icon="VIEWZOOM")
    button("find_conversation", "", "PANEL_CLOSE", close=True).draw(row, emboss=False)
    for match in _matches:
        found = {"path": str(match.listing.path), "exchange": match.exchange + 1}
        tooltip = _dated(match.listing.title, match.listing.changed)
        box.link(Button("axiom.open_conversation", match.listing.title, "FILE_TEXT", found | {"tooltip": tooltip}))
        if match.excerpt:
            box.dimmed().text(match.excerpt, "BLANK1", limit=2)
    if not _matches:
        box.dimmed().say("No conversation has those words.")


@registered
class AXIOM_OT_rename_conversation(bpy.types.Operator):
    """Give this conversation a name. Without one, it goes by its first prompt"""

    bl_idname = "axiom.rename_conversation"
    bl_label = "Rename Conversation"
    bl_options = {"INTERNAL"}
    bl_property = "title"

    title: bpy.props.StringProperty(name="Name", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> Any:
        self.title = chat.conversation.title if chat.exchanges else ""
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context: Any) -> set[Any]:
        with chat.reporting():
            chat.conversation.rename(self.title)
            chat.save()
        return FINISHED


@registered
class AXIOM_OT_export_conversation(bpy.types.Operator):
    """Save this conversation as a document, or its steps as a Python script"""

    bl_idname = "axiom.export_conversation"
    bl_label = "Export"
    bl_options = {"INTERNAL"}

    filepath: bpy.props.StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})
    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})
    form: bpy.props.EnumProperty(items=[(name, name.title(), "") for name in _SUFFIXES], options={"HIDDEN"})

    def invoke(self, context: Any, event: Any) -> set[Any]:
        self.filepath = f"{Path(bpy.data.filepath).stem or 'untitled'} conversation{_SUFFIXES[self.form]}"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        """With the suffix in the field, Blender can warn of overwriting, and a click on a .blend cannot replace it."""
        given, self.filepath = self.filepath, bpy.path.ensure_ext(self.filepath, _SUFFIXES[self.form])
        return bool(given != self.filepath)

    def execute(self, context: Any) -> set[Any]:
        from ...transcript.exports import as_markdown, as_script

        self.check(context)
        with chat.reporting():
            if not chat.exchanges:
                raise AxiomError("The conversation is empty, so there is nothing to export.")
            content = (as_markdown if self.form == "MARKDOWN" else as_script)(chat.exchanges)
            write_atomically(Path(bpy.path.abspath(self.filepath)), content)
            self.report({"INFO"}, f"Saved {self.filepath}")
        return FINISHED


@registered
class AXIOM_MT_conversations(bpy.types.Menu):
    """Switch, find, rename, export or delete conversations"""

    bl_label = "Conversations"

    def draw(self, context: Any) -> None:
        pane = Pane.of(self.layout, _MENU_WIDTH)
        layout, stored = pane.layout, stored_for(bpy.data.filepath)
        layout.operator_context = "INVOKE_DEFAULT"
        for listing in stored[:_LISTED]:
            icon = "RADIOBUT_ON" if listing.path == chat.conversation.path else "RADIOBUT_OFF"
            text = pane.elided(_dated(listing.title, listing.changed))
            layout.operator("axiom.open_conversation", text=text, icon=icon, translate=False).path = str(listing.path)
        if stored:
            button("find_conversation", "Find Conversation", "VIEWZOOM").draw(layout)
            layout.separator()
        column = layout.column()
        column.enabled = bool(chat.exchanges)
        button("rename_conversation", "Rename Conversation", "GREASEPENCIL").draw(column)
        button("export_conversation", "Export as Markdown", "FILE_TEXT", form="MARKDOWN").draw(column)
        button("export_conversation", "Export as Script", "FILE_SCRIPT", form="SCRIPT").draw(column)
        button("delete_conversation", "Delete Conversation", "TRASH").draw(column)
        layout.separator()
        layout.operator("preferences.addon_show", text="Preferences", icon="PREFERENCES").module = PACKAGE_NAME
