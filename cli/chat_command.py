"""`axiom chat`: one request, or with no prompt a conversation in the terminal."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..axiom_addon.execution.approval_flow import call_with_approvals
from ..axiom_addon.execution.newer_files import warnings_for_open_file
from ..axiom_addon.execution.request import Request
from ..axiom_addon.execution.taking_back import replaying
from ..axiom_addon.inspection.instructions import all_instructions, why_unused
from ..axiom_addon.inspection.pictures import read_pictures
from ..axiom_addon.session.mentions import with_subjects
from ..axiom_addon.session.session import Question, Session
from ..core.errors import AxiomError
from ..core.home import write_atomically
from ..core.report import Json, summarize
from ..core.settings import Settings, load_settings
from ..core.usage import Usage
from ..storage.conversations import StoredConversation, stored_for
from ..transcript.entries import Exchange
from ..transcript.exports import as_markdown, as_script
from .output import DONE, FAILED, WRONG_USAGE, Output, printable
from .scene_commands import opened_scene, wait_for_docs

_HELP = (
    "Type a request. /revert takes the last one back, /new starts afresh, /export FILE writes .md or .py, /quit ends."
)


class _ChatPrinter:
    def __init__(self, output: Output) -> None:
        self.status = FAILED
        self._output = output
        self._is_mid_line = False

    def __call__(self, event: Json) -> None:
        output, kind = self._output, event["type"]
        if kind == "text" and not output.as_json:
            output.write(printable(event["text"]))
            self._is_mid_line = not event["text"].endswith("\n")
            return
        if self._is_mid_line and kind not in ("reasoning", "usage"):
            output.write("\n")
            self._is_mid_line = False
        output.result(event, f"[{event['tool']}] {summarize(event) or 'ok'}" if kind == "step" else "")
        for finding in event.get("findings", ()):
            output.note(finding["message"])
        if kind == "notice":
            output.note(event["text"])
        elif kind == "done":
            self.status = DONE if event["status"] == "ok" else FAILED
            for finding in event["warnings"]:
                output.note(f"Still wrong: {finding['message']}")
            if (usage := Usage(**event["usage"])).tokens and not output.as_json:
                output.note(f"Used {usage.describe()}")
            if event["message"]:
                output.note(f"axiom: {event['message']}")


def chat_command(options: Namespace, output: Output) -> int:
    if options.prompt is not None and not options.prompt.strip():
        output.failure('The prompt is empty. Say what you want, such as: axiom chat "add a red sphere"')
        return WRONG_USAGE
    settings = chosen_settings(options)
    pictures = read_pictures(options.image)
    with opened_scene(options, output, settings, options.prompt or "") as scene:
        for notice in (*(f.message for f in warnings_for_open_file().values()), *why_unused(all_instructions())):
            _ChatPrinter(output)({"type": "notice", "text": notice})
        wait_for_docs(output)
        if options.prompt is None:
            scene.status = _InteractiveChat(options, output, settings, scene.request, pictures).run()
        else:
            session = Session(printer := _ChatPrinter(output))
            session.send(options.prompt, settings, scene.request, online=True, pictures=pictures)
            run_until_done(session, options, output)
            scene.status = printer.status
    return scene.status


def chosen_settings(options: Namespace) -> Settings:
    settings = load_settings()
    settings.provider = options.provider or settings.provider
    if options.model is not None:
        settings.models[settings.provider] = options.model
    if options.base_url is not None:
        settings.addresses[settings.provider] = options.base_url
    settings.spending_limit_usd = options.spending_limit or settings.spending_limit_usd
    settings.token_limit = settings.token_limit if options.token_limit is None else options.token_limit
    settings.thinking = options.thinking or settings.thinking
    return settings


def run_until_done(session: Session, options: Namespace, output: Output) -> None:
    while session.request:
        session.tick(wait=0.1)
        if session.question:
            session.answer(_answer(session.question, options, output))
        if session.progress:
            output.progress(*session.progress)


class _InteractiveChat:
    """A conversation in the terminal.

    It continues the latest conversation of the --blend file, and is stored for the --save file if there is one.
    """

    def __init__(
        self, options: Namespace, output: Output, settings: Settings, template: Request, pictures: list[str]
    ) -> None:
        self._options, self._output, self._settings, self._template = options, output, settings, template
        self._pictures, self._printer = pictures, _ChatPrinter(output)
        self._printer.status = DONE
        self._session = Session(self._on_event)
        self._revertible: list[tuple[Exchange, Request]] = []
        self._conversation = StoredConversation(blend := str(options.save or options.blend or ""))
        if options.blend and (stored := stored_for(str(options.blend))):
            try:
                self._conversation = StoredConversation.load(stored[0].path, str(options.blend))
                if blend != str(options.blend):
                    self._conversation.move_to(blend, keeps_original=True)
                output.note(f"Going on with: {stored[0].title}")
            except AxiomError as error:
                output.note(str(error))
        self._session.switch_to(self._conversation.history, self._conversation.usage)

    def run(self) -> int:
        """Reads requests until the input ends, and returns the exit status of the last request."""
        for line in self._lines():
            name, _, argument = line.partition(" ")
            try:
                if name in ("/quit", "/exit"):
                    break
                if name == "/new":
                    self._conversation, self._revertible = StoredConversation(self._conversation.blend), []
                    self._session.switch_to(self._conversation.history, Usage())
                elif name == "/revert":
                    self._revert()
                elif name == "/export" and argument.strip():
                    self._export(Path(argument.strip().strip('"')).expanduser())
                elif name.startswith("/") and name[1:].isalpha():
                    self._output.note(_HELP)
                else:
                    self._ask(line)
            except (AxiomError, OSError) as error:
                self._output.failure(str(error))
                self._printer.status = FAILED
        return self._printer.status

    def _lines(self) -> Iterator[str]:
        is_typed = sys.stdin.isatty()
        if is_typed:
            self._output.note(_HELP if self._options.save else f"{_HELP} The scene is not saved: that takes --save.")
        while True:
            if is_typed:
                print("> ", end="", file=sys.stderr, flush=True)
            if not (line := sys.stdin.buffer.readline()):
                return
            if text := line.decode("utf-8-sig", errors="replace").strip():
                yield text

    def _ask(self, prompt: str) -> None:
        request = replace(
            self._template, permissions=replace(self._template.permissions, user_words=(prompt,)), steps=[]
        )
        self._session.send(prompt, self._settings, request, online=True, pictures=self._pictures)
        self._conversation.exchanges.append(exchange := Exchange(prompt))
        self._pictures = []
        try:
            run_until_done(self._session, self._options, self._output)
        except KeyboardInterrupt:
            self._session.stop()
        if request.steps:
            self._revertible.append((exchange, request))
        self._conversation.save()

    def _on_event(self, event: Json) -> None:
        self._printer(event)
        if self._conversation.exchanges and not (exchange := self._conversation.exchanges[-1]).status:
            exchange.add(with_subjects(event) if event["type"] == "step" else event)

    def _revert(self) -> None:
        if not self._revertible:
            raise AxiomError("No request of this run has changes to take back.")
        exchange, request = self._revertible[-1]
        standing = {mark for _, marks in request.memory.undoable_calls for mark in marks}
        if marks := [step.mark for step in request.steps if step.mark in standing]:
            report = call_with_approvals(replaying(marks, "before"), {}, replace(request, steps=[]), lambda _: False)
            if report.status != "ok":
                raise AxiomError(summarize(report.to_json()))
            for finding in report.findings:
                self._output.note(finding.message)
        if not all(step.mark for step in request.steps):
            self._output.note("The steps that this request took back stay taken back.")
        exchange.is_reverted = True
        self._revertible.pop()
        self._conversation.save(exchange)
        self._output.note(f"Reverted: {exchange.prompt}")

    def _export(self, path: Path) -> None:
        if not (form := {".md": as_markdown, ".py": as_script}.get(path.suffix.lower())):
            raise AxiomError("Name a file that ends in .md, for a document, or in .py, for a script.")
        write_atomically(path, form(self._conversation.exchanges))
        self._output.note(f"Saved {path}")


def _answer(question: Question, options: Namespace, output: Output) -> bool:
    is_set_up = question.topic != "permission"  # --yes never speaks for the user to a model.
    if is_set_up and options.yes:
        output.note(f"{question.text} Yes, by --yes.")
        return True
    answer = output.ask(question.text, question.detail)
    if answer is None:
        advice = " Add --yes to agree." if is_set_up else ""
        output.note(f"{question.text} No: there is nobody to ask.{advice}")
    return bool(answer)
