"""The panel's part for other AI clients: its switches, their configuration, their approvals and what they did."""

from dataclasses import replace
from typing import Any

import bpy

from ...core import launch
from ...core.home import PACKAGE_NAME, home
from ...core.serving import ListenerConfig, access_token, endpoints_folder, http_url
from ...core.settings import load_settings, save_settings
from ..mcp_host.host import mcp_host
from ..worker_link.connection import worker
from .chat import chat
from .client_config import CLIENTS, over_http
from .commands import command, registered
from .questions import draw_question, draw_review, take_reply
from .sidebars import redraw, reveal_tab
from .step_commands import OUTSIDE
from .widgets import Pane, button, translated

# Drawing the whole window after each of a client's calls would slow them tenfold.
_REDRAW_SECONDS = 0.3
_OVER_HTTP = "HTTP"
_copied_note = ""
_last_revealed: object = None


def _listen(*, mcp: bool | None = None, bridges: bool | None = None) -> None:
    """Switches MCP or the bridges on, at the preferences' port, or off. None leaves one as it is."""
    wanted = mcp_host.wanted
    with chat.reporting():
        settings = load_settings()
        if mcp is not None:
            wanted = (
                ListenerConfig(settings.mcp_port, endpoints_folder=str(endpoints_folder())) if mcp else ListenerConfig()
            )
            wanted = replace(wanted, bridge_port=mcp_host.wanted.bridge_port)
        if bridges is not None:
            wanted = replace(wanted, bridge_port=settings.bridge_port if bridges else None)
        if wanted or mcp_host.wanted:
            mcp_host.listen(wanted)


def follow_ports() -> None:
    _listen(mcp=mcp_host.wanted.http_port is not None, bridges=mcp_host.wanted.bridge_port is not None)


def _switch(name: str, description: str, which: str, port: str) -> Any:
    def set_value(_: Any, is_on: bool) -> None:
        with chat.reporting():
            save_settings(replace(load_settings(), **{f"serves_{which}": is_on}))  # type: ignore[arg-type]
            _listen(**{which: is_on})

    return bpy.props.BoolProperty(
        name=name, description=description, get=lambda _: getattr(mcp_host.wanted, port) is not None, set=set_value
    )


def window_manager_properties() -> dict[str, Any]:
    mcp = "Let AI clients on this computer, such as Claude or Cursor, use Axiom's tools. The mode applies to them too"
    bridges = "Serve scripts and servers that were made for Blender Lab's or the community's MCP add-on"
    return {
        "axiom_serves_mcp": _switch("MCP Server", mcp, "mcp", "http_port"),
        "axiom_serves_bridges": _switch("Existing Bridges", bridges, "bridges", "bridge_port"),
    }


def _resume() -> None:
    with chat.reporting():
        settings = load_settings()
        _listen(mcp=settings.serves_mcp or None, bridges=settings.serves_bridges or None)


def _show_change() -> None:
    global _last_revealed
    if (queued := mcp_host.queue and mcp_host.queue.asking()) and queued.flow.question is not _last_revealed:
        _last_revealed = queued.flow.question
        reveal_tab()
    redraw()


def _on_change() -> None:
    if not bpy.app.timers.is_registered(_show_change):
        bpy.app.timers.register(_show_change, first_interval=_REDRAW_SECONDS, persistent=True)


def register() -> None:
    mcp_host.on_change = _on_change
    bpy.app.timers.register(_resume, persistent=True)  # With no window it never runs, so a render farm opens no port.


def unregister() -> None:
    mcp_host.on_change = lambda: None
    mcp_host.shut_down()
    for timer in filter(bpy.app.timers.is_registered, (_resume, _show_change)):
        bpy.app.timers.unregister(timer)


def stdio_command() -> list[str]:
    """The command that serves MCP on stdio. It uses Blender's Python and the zip's packages, so it needs no install."""
    spec = {"site_folders": worker.packages(), "home": str(home())}
    return [worker.python, "-I", *launch.arguments("cli.mcp_command", spec)]


@command("Copy Configuration")
def copy_configuration(client: str) -> None:
    """Copy the text that adds Axiom to this client"""
    global _copied_note
    if client == _OVER_HTTP:
        text = over_http(http_url(mcp_host.ports.get("mcp") or load_settings().mcp_port), access_token())
        _copied_note = translated("Copied. It holds the token, so do not share it.")
    else:
        text = CLIENTS[client].text(stdio_command())
        _copied_note = translated(
            "Copied. Add it to {file}, and restart {client}.", file=CLIENTS[client].file, client=client
        )
    bpy.data.window_managers[0].clipboard = text


@registered
class AXIOM_MT_clients(bpy.types.Menu):
    """Copy the text that adds Axiom to a client"""

    bl_label = "Copy Configuration"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        for name in CLIENTS:
            button("copy_configuration", name, client=name).draw(layout)
        layout.separator()
        button("copy_configuration", "Address and Token", client=_OVER_HTTP).draw(layout)


@command("Answer")
def answer_client(number: int, yes: bool, to_the_rest: bool = False) -> None:
    """Answer Axiom's question"""
    # The number must match: the call that was shown may have been cancelled, and another may be asking now.
    if (queue := mcp_host.queue) and (queued := queue.asking()) and queued.number == number:
        reply = take_reply()
        if to_the_rest:
            queue.allow_the_rest(queued)
        else:
            queued.flow.answer(yes, reply)


def draw_client_question(pane: Pane) -> None:
    if (queued := mcp_host.queue and mcp_host.queue.asking()) and queued.flow.question:
        box = pane.box()
        box.dimmed().say("{client} asks:", client=queued.call.client_name)
        asked = queued.flow.question
        if asked.is_review:
            draw_review(box, asked.question, asked.detail, asked.preview, "answer_client", number=queued.number)
        else:
            draw_question(box, asked.question, asked.detail, "answer_client", number=queued.number)


def _draw_state(pane: Pane, which: str) -> None:
    if error := mcp_host.errors.get(which):
        pane.text(error, "ERROR", alert=True)
        preferences: Any = bpy.context.preferences
        port = "mcp_port" if which == "mcp" else "bridge_port"
        pane.layout.prop(preferences.addons[PACKAGE_NAME].preferences, port, text="")
    elif which in mcp_host.ports:
        pane.dimmed().say("Listening on port {port}", port=mcp_host.ports[which])
    else:
        pane.dimmed().say("Starting")


def draw_clients(pane: Pane, manager: Any) -> None:
    from .exchange_view import draw_entry

    pane.layout.prop(manager, "axiom_serves_mcp")
    if manager.axiom_serves_mcp:
        _draw_state(pane, "mcp")
        pane.layout.menu("AXIOM_MT_clients", icon="COPYDOWN")
        if _copied_note:
            pane.text(_copied_note, "INFO")
    pane.layout.prop(manager, "axiom_serves_bridges")
    pane.dimmed().say("No password: any program on this computer can use it.")
    if manager.axiom_serves_bridges:
        _draw_state(pane, "bridges")
    client, box = None, None
    for record in mcp_host.queue.records if mcp_host.queue else ():
        if record.client_name != client or not box:
            client, box = record.client_name, pane.box()
            box.text(client, "PLUGIN", limit=1)
        draw_entry(box, record.entry, f"{OUTSIDE}/{record.number}")
