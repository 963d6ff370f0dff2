"""The Axiom tab. The prompt stays at the top with the newest exchange under it, since a sidebar cannot auto-scroll."""

from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.settings import Settings, load_settings
from ...providers.vendors import find_vendor
from ..mcp_host.host import mcp_host
from .build_fields import build_fields
from .chat import chat
from .checks import draw_checks
from .clients import draw_client_question, draw_clients
from .commands import command, registered
from .composer import draw_composer
from .conversations import draw_search
from .crash_offer import draw_crash_offer
from .explaining import draw_problem
from .instructions import draw_instructions, draw_new_instructions
from .kept_buttons import draw_kept_buttons, kept
from .project_panels import draw_credits, draw_project, overview
from .questions import draw_question, draw_review
from .queue_view import draw_queue
from .sidebars import CATEGORY, EDITORS, note_tab
from .welcome import draw_setup, draw_suggestions, draw_trial, shows_setup
from .widgets import Button, Pane, button, translated

_PAGE = 10


class _InSidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = CATEGORY


@registered
class AXIOM_PT_chat(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Axiom"

    @classmethod
    def poll(cls, context: Any) -> bool:
        note_tab(context.region, is_drawn=False)
        return True

    def draw_header_preset(self, context: Any) -> None:
        note_tab(context.region, is_drawn=True)
        layout: Any = self.layout
        row = layout.row(align=True)
        if chat.exchanges:
            button("large_view", "", "FULLSCREEN_ENTER").draw(row, emboss=False)
        button("new_conversation", "", "FILE_NEW").draw(row, emboss=False)
        row.menu("AXIOM_MT_conversations", text="", icon="COLLAPSEMENU")

    def draw(self, context: Any) -> None:
        from .exchange_view import draw_exchange

        pane, exchanges = Pane.of(self.layout), chat.exchanges
        try:
            settings = load_settings()
            provider = translated(find_vendor(settings.provider).label)
        except AxiomError as error:
            pane.text(str(error), "ERROR")
            return
        draw_search(pane)
        draw_composer(pane)
        _draw_status_line(pane, provider, settings)
        if chat.problem:
            pane.text(translated(chat.problem), "ERROR")
        draw_queue(pane)
        _draw_questions(pane)
        draw_problem(pane)
        if shows_setup(settings):
            draw_setup(pane.box(), settings)
        draw_trial(pane)
        if context.area.type == "VIEW_3D":
            build_fields.draw(pane, context.object)
        if exchanges:
            draw_exchange(pane.box(), len(exchanges) - 1)
        elif context.area.type == "VIEW_3D" and not (chat.shows_setup or (mcp_host.queue and mcp_host.queue.records)):
            draw_suggestions(pane, context, settings.mode)
        if chat.docs_progress:
            pane.dimmed().progress(*chat.docs_progress)


def _draw_status_line(pane: Pane, provider: str, settings: Settings) -> None:
    used = chat.exchanges[-1].model if chat.exchanges and settings.provider == "ollama" else ""
    model = settings.models.get(settings.provider) or used
    column = pane.within(pane.layout.column(align=True))
    column.paragraph_link(Button("axiom.toggle_setup", f"{provider}: {model}" if model else provider))
    if context := next((exchange.context for exchange in reversed(chat.exchanges) if exchange.context), None):
        text = translated("Context {share:.0%} full", share=min(context["used"] / context["limit"], 1))
        tooltip = translated(
            "{used:,} of {limit:,} tokens. When it is full, Axiom shortens the conversation", **context
        )
        column.dimmed().paragraph_link(Button("axiom.toggle_setup", text, "NONE", {"tooltip": tooltip}))
    if chat.usage.tokens:
        latest = chat.exchanges[-1].usage.describe(translated) if chat.exchanges else ""
        tooltip = translated("For this whole conversation. The latest request: {usage}", usage=latest)
        text = translated("In all: {usage}", usage=chat.usage.describe(translated))
        column.dimmed().paragraph_link(Button("axiom.toggle_setup", text, "NONE", {"tooltip": tooltip}))


def _draw_questions(pane: Pane) -> None:
    draw_crash_offer(pane)
    draw_client_question(pane)
    draw_new_instructions(pane)
    if asked := chat.confirmation:
        box = pane.box()
        box.text(asked.text, "QUESTION")
        box.text(asked.detail)
        box.buttons(*(button("choose", name, choice=name) for name in asked.choices), button("choose", "Cancel"))
    if question := chat.session and chat.session.question:
        if question.is_review:
            draw_review(pane.box(), question.text, question.detail, question.preview, "answer")
        else:
            agreement = "Download" if question.topic == "download" else "Allow"
            draw_question(pane.box(), question.text, question.detail, "answer", agreement)
    elif progress := chat.session and chat.session.progress:
        pane.progress(*progress)
        if chat.trial:
            pane.buttons(button("stop", "Cancel", "X"))


@registered
class AXIOM_PT_buttons(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "My Buttons"
    bl_order = 1

    @classmethod
    def poll(cls, context: Any) -> bool:
        return any(kept())

    def draw(self, context: Any) -> None:
        draw_kept_buttons(Pane.of(self.layout))


@registered
class AXIOM_PT_checks(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Check"
    bl_order = 1

    def draw(self, context: Any) -> None:
        draw_checks(Pane.of(self.layout))


@registered
class AXIOM_PT_earlier(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Earlier"
    bl_order = 2

    @classmethod
    def poll(cls, context: Any) -> bool:
        return len(chat.exchanges) > 1

    def draw(self, context: Any) -> None:
        """Draws one page, so that a long conversation costs no more to draw than a short one."""
        from .exchange_view import draw_exchange, fold

        layout: Any = self.layout
        pane, numbers = Pane.of(layout.column(align=True)), range(len(chat.exchanges) - 1)[::-1]
        page = min(chat.earlier_offset, len(numbers) - 1) // _PAGE
        for number in numbers[page * _PAGE : (page + 1) * _PAGE]:
            if fold(pane, str(number), chat.exchanges[number].prompt):
                draw_exchange(pane.box(), number)
        newer = [button("turn_page", "Newer", "TRIA_UP", page=page - 1)] if page else []
        older = [button("turn_page", "Older", "TRIA_DOWN", page=page + 1)] if len(numbers) > (page + 1) * _PAGE else []
        pane.buttons(*newer, *older)


@registered
class AXIOM_PT_instructions(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Instructions"
    bl_order = 3
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        draw_instructions(Pane.of(self.layout))


@registered
class AXIOM_PT_clients(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Other AI Clients"
    bl_order = 3
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        draw_clients(Pane.of(self.layout), context.window_manager)


@registered
class AXIOM_PT_project(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Project"
    bl_order = 1

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool((found := overview()).project or found.problem)

    def draw(self, context: Any) -> None:
        draw_project(Pane.of(self.layout))


@registered
class AXIOM_PT_assets(_InSidebar, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Assets"
    bl_order = 2

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(overview().credits)

    def draw(self, context: Any) -> None:
        draw_credits(Pane.of(self.layout))


# Blender needs a class for each editor. It would unregister a base class along with its subclass, so these are copies.
for _editor in EDITORS.keys() - {"VIEW_3D"}:
    for _panel in (AXIOM_PT_chat, AXIOM_PT_earlier):
        _members = {name: value for name, value in vars(_panel).items() if not name.startswith("_")}
        registered(
            type(f"{_panel.__name__}_in_{_editor.lower()}", _panel.__bases__, _members | {"bl_space_type": _editor})
        )


@command("Turn the Page")
def turn_page(page: int) -> None:
    """Show other requests"""
    chat.earlier_offset = page * _PAGE
