"""The prompt field. Its text is kept in `chat` and in Axiom's folder, so undo and loading a file cannot lose it."""

from contextlib import suppress
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.settings import MODES
from ...core.wire import MAX_PROMPT_CHARACTERS
from ...storage.prompts import Draft, sent_prompts, unsent_drafts
from . import explaining
from .chat import chat
from .commands import FINISHED, command, registered
from .model_setup import model_setup
from .pictures import icon_of
from .preferences import current_settings, stored
from .subjects import draw_subject
from .widgets import Button, Pane, button, translated

# In Blender versions that have no `textbox` widget, each line of the prompt gets a field of its own.
_LINE_FIELDS = 8
_PREVIEW_ROWS = 8
_RECALLED, _RECALLED_DRAFTS = 30, 20
_MENU_WIDTH = 400
_MODES = {
    "ASK": ("Ask", "The model reads and explains, and changes nothing"),
    "REVIEW": ("Review", "You approve each changing step, and see its code"),
    "AUTO": ("Auto", "Steps run at once, and each can be undone"),
}
_PLACEHOLDER = "Ask Axiom"
# What the menu of earlier prompts last showed.
_recalled: list[Draft] = []


def _on_edit_ended(_: Any, context: Any) -> None:
    # Blender ends an edit the same way for Enter and for a click elsewhere. Only an operator can see which it was.
    if not bpy.app.background:
        operators: Any = bpy.ops
        operators.axiom.send("INVOKE_DEFAULT", only_on_enter=True)


def _pop_up_property(*, is_about_button: bool) -> Any:
    def take(_: Any, text: str) -> None:
        if text.strip() or is_about_button:
            operators: Any = bpy.ops
            operators.axiom.send_quick_prompt("INVOKE_DEFAULT", text=text, is_about_button=is_about_button)

    # Always empty, since Blender selects what a pop-up's field holds, and the first key would replace it.
    return bpy.props.StringProperty(name="Prompt", get=lambda _: "", set=take, options={"SKIP_SAVE"})


def _text_property(get: Any, set_: Any) -> Any:
    description = "What you want done. Enter sends it, and Shift+Enter adds a line"
    return bpy.props.StringProperty(
        name="Prompt", description=description, get=get, set=set_, update=_on_edit_ended, options={"SKIP_SAVE"}
    )


def _line_property(number: int) -> Any:
    def set_line(_: Any, text: str) -> None:
        lines = chat.draft.split("\n")
        lines[number : number + 1] = [text] if text else []
        chat.write("\n".join(lines))

    return _text_property(lambda _: "".join(chat.draft.split("\n")[number : number + 1]), set_line)


def window_manager_properties() -> dict[str, Any]:
    return {
        "axiom_prompt": _text_property(lambda _: chat.draft, lambda _, text: chat.write(text)),
        "axiom_quick_prompt": _pop_up_property(is_about_button=False),
        "axiom_button_prompt": _pop_up_property(is_about_button=True),
        **{f"axiom_line_{number}": _line_property(number) for number in range(_LINE_FIELDS)},
        "axiom_mode": bpy.props.EnumProperty(
            name="Mode",
            items=[(mode, *_MODES[mode]) for mode in MODES],
            get=lambda _: MODES.index(current_settings().mode),
            set=lambda self, index: stored("mode")["set"](self, MODES[index]),
        ),
    }


def _is_in_use() -> bool:
    """Whether a field of the prompt has the pointer or the cursor. Its text reaches Python only when the edit ends."""
    active = getattr(bpy.context, "property", None)
    return bool(active and active[1].startswith(("axiom_prompt", "axiom_line_")))


def _load_model_ahead() -> None:
    if not chat.is_busy:
        with suppress(AxiomError):  # The panel reports damaged settings.
            model_setup.load_ahead(chat.conversation.history)


def _draw_field(pane: Pane) -> None:
    manager, layout = bpy.context.window_manager, pane.layout.column(align=True)
    lines, placeholder = chat.draft.split("\n"), translated(_PLACEHOLDER)
    if _is_in_use():
        _load_model_ahead()
    if hasattr(layout, "textbox"):
        layout.textbox(manager, "axiom_prompt", initial_visible_lines=3, placeholder=placeholder)
        return
    for number in range(min(len(lines), _LINE_FIELDS)):
        layout.prop(manager, f"axiom_line_{number}", text="", placeholder="" if number else placeholder)
    if len(lines) > _LINE_FIELDS or not all(pane.fits(line, 10) for line in lines):
        pane.dimmed().text(chat.draft, limit=_PREVIEW_ROWS)


def draw_composer(pane: Pane) -> None:
    if not chat.queue.editing:
        draw_subject(pane)
    _draw_field(pane)
    if chat.attachments:
        row = pane.layout.grid_flow(row_major=True, columns=4, align=True)
        for number, path in enumerate(chat.attachments):
            cell = row.column(align=True)
            cell.template_icon(icon_of(path), scale=3)
            cell.operator("axiom.detach", text="", icon="X", emboss=False).number = number
    if chat.editing:
        pane.say("Sending takes the last request back first.", "INFO")
        pane.buttons(button("edit_request", "Cancel", cancel=True))
    row = pane.layout.row(align=True)
    if chat.is_busy:
        button("stop", "Stop", "X").draw(row)
    if chat.is_busy or chat.queue.editing:
        button("send", "Queue").draw(row)
    else:
        button("send", "Send", "PLAY").draw(row)
    row.menu("AXIOM_MT_add", text="", icon="ADD")
    row.menu("AXIOM_MT_recall", text="", icon="RECOVER_LAST")
    modes = pane.layout.row(align=True)
    is_roomy = all(pane.fits(translated(name), pane.width / pane.scale * 2 / 3 + 6) for name, _ in _MODES.values())
    modes.prop(bpy.context.window_manager, "axiom_mode", **({"expand": True} if is_roomy else {"text": ""}))


def _append(text: str) -> None:
    chat.write(f"{chat.draft} {text}" if chat.draft[-1:].strip() else chat.draft + text)


@command("Use Prompt")
def use_prompt(text: str) -> None:
    """Put this in the prompt field"""
    chat.offer(Draft(text))


@command("Use Prompt")
def recall(number: int) -> None:
    """Put this in the prompt field"""
    chat.offer(_recalled[number])


@command("Paste")
def paste_prompt() -> None:
    """Add the clipboard's text to the prompt, with all its lines"""
    text = bpy.data.window_managers[0].clipboard
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise AxiomError(f"The clipboard has {len(text):,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}.")
    _append("\n".join(text.splitlines()))


# Blender does not keep the strings of an enum that is made on demand.
_object_items: list[tuple[str, str, str]] = []


@registered
class AXIOM_OT_mention(bpy.types.Operator):
    """Name an object with @, so that the model is told all about it"""

    bl_idname = "axiom.mention"
    bl_label = "Name an Object"
    bl_options = {"INTERNAL"}
    bl_property = "name"

    name: bpy.props.EnumProperty(items=lambda self, context: _object_items)

    def invoke(self, context: Any, event: Any) -> set[Any]:
        names = dict.fromkeys([*(item.name for item in context.selected_objects), *context.scene.objects.keys()])
        _object_items[:] = [(name, name, "") for name in names]
        context.window_manager.invoke_search_popup(self)
        return FINISHED

    def execute(self, context: Any) -> set[Any]:
        with chat.reporting():
            _append(f"@{self.name} ")
        return FINISHED


@registered
class AXIOM_MT_add(bpy.types.Menu):
    """Add a picture, an object's name or more lines to the prompt"""

    bl_label = "Add to the Prompt"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        button("attach_image", "Attach Image", "IMAGE_DATA").draw(layout)
        button("attach_viewport", "Attach Viewport", "VIEW3D").draw(layout)
        button("mention", "Name an Object", "OBJECT_DATA").draw(layout)
        layout.separator()
        button("paste_prompt", "Paste", "PASTEDOWN").draw(layout)
        button("add_line", "Add a Line", "ALIGN_LEFT").draw(layout)


@registered
class AXIOM_MT_recall(bpy.types.Menu):
    """Bring back an earlier prompt, or a draft that was not sent"""

    bl_label = "Earlier Prompts"

    def draw(self, context: Any) -> None:
        pane = Pane.of(self.layout, _MENU_WIDTH)
        unsent = [draft for draft in unsent_drafts.newest(_RECALLED_DRAFTS) if draft.text != chat.draft]
        # This conversation's prompts come first, but leave room for those of other conversations.
        own = [Draft(e.prompt, tuple(e.attachments)) for e in chat.exchanges[-_RECALLED:][::-1] if not e.is_direct]
        sent = dict.fromkeys([*own[: _RECALLED // 2], *sent_prompts.newest(_RECALLED)])
        _recalled[:] = [*unsent, *list(sent)[:_RECALLED]]
        for number, draft in enumerate(_recalled):
            icon = "GREASEPENCIL" if number < len(unsent) else "RECOVER_LAST"
            Button("axiom.recall", pane.elided(draft.text), icon, {"number": number}).draw(pane.layout)
        if not _recalled:
            pane.layout.label(text="No prompts yet")


class _PopUp:
    bl_space_type = "TOPBAR"
    bl_region_type = "HEADER"
    bl_label = "Ask Axiom"
    bl_ui_units_x = 24


def _draw_pop_up_field(pane: Pane, name: str) -> None:
    _load_model_ahead()
    row = pane.layout.row()
    row.activate_init = True
    row.prop(bpy.context.window_manager, name, text="", placeholder=translated(_PLACEHOLDER))


@registered
class AXIOM_PT_quick_prompt(_PopUp, bpy.types.Panel):  # type: ignore[misc]
    def draw(self, context: Any) -> None:
        pane = Pane.of(self.layout, self.bl_ui_units_x * 20 - 20)
        pane.say(_PLACEHOLDER)
        draw_subject(pane, can_be_clicked=False)
        _draw_pop_up_field(pane, "axiom_quick_prompt")


@registered
class AXIOM_PT_button_prompt(_PopUp, bpy.types.Panel):  # type: ignore[misc]
    def draw(self, context: Any) -> None:
        pane = Pane.of(self.layout, self.bl_ui_units_x * 20 - 20)
        pane.one_line(explaining.asked_button.label, "QUESTION")
        _draw_pop_up_field(pane, "axiom_button_prompt")
        # A button would not do: the click that leaves the field also closes the pop-up.
        pane.dimmed().say("Type a question, or just press Enter to have it explained.")
