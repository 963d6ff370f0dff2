"""The fields of the build that the active object is part of. Changing one rebuilds it, with no model."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json, summarize
from ...core.settings import load_settings
from ..inspection.build_marks import fields_of, is_part
from .chat import chat
from .commands import command, soon
from .field_widgets import FieldWidgets
from .questions import draw_question
from .sidebars import redraw
from .tweaking import tweaking
from .widgets import Pane, button, translated

if TYPE_CHECKING:
    from ..execution.approval_flow import ApprovalFlow
    from ..execution.request import Request

_TICK_SECONDS = 0.01
_FOLD_KEY = "build"


class BuildFields:
    def __init__(self) -> None:
        self.widgets = FieldWidgets("axiom_build_fields", self._note_change)
        self.flow: ApprovalFlow | None = None
        # What the last rebuild has to say, each with its icon.
        self.messages: list[tuple[str, str]] = []
        # The object and the fields that the widgets were last filled for.
        self._shown: object = None
        # The session_uid of the object that the fields are shown for.
        self._uid = 0
        # By session_uid, the values that wait for their rebuild.
        self._waiting: dict[int, Json] = {}
        # One for all rebuilds, so that dragging a field does not push older recovery copies out.
        self._request: Request | None = None

    def show(self, item: Any) -> None:
        """Fills the widgets for this part. Raises AxiomError if its record is of no use."""
        shown = (item.session_uid, fields_of(item))
        if item.session_uid != self._uid:
            self.messages = []
        elif shown == self._shown or self._waiting or self.flow:  # In the last two, the user has a newer value.
            return
        self._uid, self._shown = item.session_uid, shown
        self.widgets.fill(shown[1])

    def _note_change(self) -> None:
        self._waiting.setdefault(self._uid, {}).update(self.widgets.take_changes())
        if self.flow and self.flow.question:  # It is asked again, about all the values.
            self._waiting[self._uid] = self._drop_flow() | self._waiting[self._uid]
        _keep_ticking()

    def _drop_flow(self) -> Json:
        """Returns the values that it had for the object that is shown."""
        flow, self.flow = self.flow, None
        if not flow:
            return {}
        flow.cancel()
        item = bpy.data.objects.get(flow.arguments["object_name"])
        return dict(flow.arguments["values"]) if item and item.session_uid == self._uid else {}

    def tick(self) -> bool:
        """Returns whether there is more to do, without the user."""
        from ..execution.approval_flow import ApprovalFlow
        from ..inspection.context import user_activity
        from ..inspection.datablocks import found_by_uid

        if chat.is_busy or user_activity() or not self.widgets.is_at_rest:
            return True
        if not self.flow and self._waiting:
            uid = next(iter(self._waiting))
            if (values := self._waiting.pop(uid)) and (items := found_by_uid("objects", {uid})):
                self.flow = ApprovalFlow("edit_build", {"object_name": items[0].name, "values": values})
                self.messages = []
                redraw()
        if flow := self.flow:
            if not (flow.started or flow.question):
                flow.attempt(self.request())
            if flow.started and flow.started.is_done() and (report := flow.report()):
                self._end(report.to_json())
            if flow.question:
                redraw()
                return False
        return bool(self.flow or self._waiting)

    def request(self) -> "Request":
        from .. import tools  # noqa: F401 - importing it registers the tools.
        from ..execution.request import Request

        recovery = self._request.recovery if self._request else None
        request = self._request = Request.from_settings("field", load_settings(), obeys_mode=False)
        request.options, request.recovery = replace(request.options, saves_steps=False), recovery
        return request

    def _end(self, report: Json) -> None:
        self.flow = self._shown = None
        if report["status"] != "ok":
            self.messages = [
                (translated("That did not work, so the build is as it was.") + f" {summarize(report)}", "CANCEL")
            ]
        else:
            self.messages = [
                (found["message"], "ERROR") for found in report["findings"] if found["severity"] == "warning"
            ]
            self.messages += [(note, "INFO")] if (note := report["result"].get("note")) else []
        if self._request:
            self._request.steps.clear()  # Each holds two snapshots of the file.
        redraw()

    def answer(self, yes: bool) -> None:
        if self.flow and yes:
            self.flow.answer(True)
        else:
            self.flow = self._shown = None
        _keep_ticking()

    def draw(self, pane: Pane, item: Any) -> None:
        if self.flow and (asked := self.flow.question):
            from ..tools.builds import TRUST_QUESTION

            if asked.question == TRUST_QUESTION:
                draw_question(pane.box(), asked.question, asked.detail, "answer_build")
            else:
                draw_question(pane.box(), f"{asked.detail} {translated(asked.question)}", "", "answer_build", "Rebuild")
        if not (item and is_part(item) and item.select_get()) or tweaking.shows_fields_of(item.name):
            return
        box, is_folded = pane.box(), _FOLD_KEY in chat.unfolded
        title = translated("Rebuilding" if self.flow and not self.flow.question else "Build of {name}", name=item.name)
        box.link(button("fold", title, "RIGHTARROW" if is_folded else "DOWNARROW_HLT", key=_FOLD_KEY))
        if is_folded:
            return
        if item.library or item.override_library:
            box.say("This build is linked. Adjust it in its own file, or make it local.", "LINKED")
            return
        try:
            self.show(item)
        except AxiomError as error:
            box.text(str(error), "ERROR")
        else:
            self.widgets.draw(box)
        for text, icon in self.messages:
            box.text(text, icon, limit=8)
        if not chat.is_busy:
            box.buttons(button("make_permanent", "Make Permanent", name=item.name))

    def shut_down(self) -> None:
        self._drop_flow()
        self._waiting, self._request, self._shown, self._uid = {}, None, None, 0
        if bpy.app.timers.is_registered(_tick):
            bpy.app.timers.unregister(_tick)


build_fields = BuildFields()


def _keep_ticking() -> None:
    if not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick, first_interval=_TICK_SECONDS)


def _tick() -> float | None:
    return _TICK_SECONDS if build_fields.tick() else None


@command("Answer")
def answer_build(yes: bool) -> None:
    """Say whether to rebuild"""
    build_fields.answer(yes)


@command("Make Permanent")
def make_permanent(name: str) -> None:
    """Make ordinary objects of this build. Its fields and its code leave the file"""
    soon(lambda: end_build(name))


def end_build(name: str) -> None:
    from ..builds import instances
    from ..execution.pipeline import StartedCall
    from ..execution.registry import Tool
    from ..tools.common.arguments import find_object

    def make_permanent() -> None:
        instances.make_permanent(find_object(name))

    report = StartedCall(Tool(make_permanent, "changes"), {}, build_fields.request()).result()
    if report.status != "ok":
        raise AxiomError(summarize(report.to_json()))
