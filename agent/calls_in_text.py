"""For servers that may not read a model's tool calls: Axiom finds them, or a script, in the reply's text."""

import json
from dataclasses import replace
from typing import Literal

from ..core.report import Json
from ..prompts import read_prompt
from ..providers.faults import ToolsUnsupported
from ..providers.messages import Message, Model, OnDelta, ToolCall
from .fenced import fenced_code
from .signatures import signatures
from .written_calls import closing_calls, without, written_calls

_OPENING, _CLOSING = "<think>", "</think>"


class CallsInText:
    """Offers tools first. Some servers refuse them; others drop them silently, or pass a call on as text."""

    def __init__(self, model: Model, catalog: list[Json]) -> None:
        self._model, self._schemas = model, {tool["name"]: tool["schema"] for tool in catalog}
        self._refuses_tools = self._server_reads_calls = False
        # A closing summary often quotes what was run.
        self._already_run: set[str] = set()

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        reply = await self._ask(system, messages, tools, folder := _ThoughtFolder(on_delta))
        folder.flush()
        thought, closing, words = reply.text.rpartition(_CLOSING)
        if closing or words.lstrip().startswith(_OPENING):
            thought, words = (thought, words) if closing else (words, "")
            reply.reasoning += thought.replace(_OPENING, "").strip()
            reply.text = words.strip()
        self._server_reads_calls |= bool(reply.calls)
        reply.calls = reply.calls or self._take_calls(reply)
        # A model that does call tools means its code to be read, not run.
        calls_tools = reply.calls or (not self._refuses_tools and any(message.native_calls for message in messages))
        code = "" if calls_tools else fenced_code(reply.text)
        if code.strip() and code not in self._already_run:
            self._already_run.add(code)
            reply.calls.append(ToolCall("execute_code", json.dumps({"code": code}), is_native=False))
        return reply

    async def _ask(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        if not self._refuses_tools:
            try:
                return await self._model.reply(system, messages, tools, on_delta)
            except ToolsUnsupported:
                self._refuses_tools = True
        usable = signatures([tool for tool in tools if tool["name"] not in ("execute_code", "run_batch")], "tools.")
        system += "\n\n" + read_prompt("fenced.md").format(
            functions=f", and these functions:\n{usable}" if usable else "."
        )
        return await self._model.reply(system, list(map(_without_native_calls, messages)), [], on_delta)

    def _take_calls(self, reply: Message) -> list[ToolCall]:
        """They leave the text, so that the history shows them in the form that the model was trained on."""
        said = written_calls(reply.text, self._schemas)
        found = [
            written
            for written in said or closing_calls(reply.reasoning, written_calls(reply.reasoning, self._schemas))
            if written.is_tagged or not (self._server_reads_calls or _spelt(written.call) in self._already_run)
        ]
        if found and said and not self._refuses_tools:
            reply.text = without(reply.text, found)
        self._already_run |= {_spelt(written.call) for written in found}
        return [replace(written.call, is_native=not self._refuses_tools) for written in found]


def _spelt(call: ToolCall) -> str:
    return call.name + call.arguments


class _ThoughtFolder:
    """Passes a stream on, with a thought in tags at its start as reasoning."""

    def __init__(self, on_delta: OnDelta) -> None:
        self._on_delta, self._held = on_delta, ""
        self._state: Literal["starting", "thinking", "speaking"] = "starting"

    def __call__(self, kind: Literal["text", "reasoning"], text: str) -> None:
        if kind == "reasoning":
            self._on_delta(kind, text)
            return
        self._held += text
        if self._state == "starting":
            if (start := self._held.lstrip()).startswith(_OPENING):
                self._state, self._held = "thinking", start.removeprefix(_OPENING)
            elif not _OPENING.startswith(start):
                self._state = "speaking"
        if self._state == "thinking":
            thought, closing, words = self._held.partition(_CLOSING)
            if closing:
                self._state, self._held = "speaking", words.lstrip()
            else:  # Its end may be the start of the closing tag.
                thought, self._held = thought[: -len(_CLOSING)], thought[-len(_CLOSING) :]
            if thought:
                self._on_delta("reasoning", thought)
        if self._state == "speaking":
            self.flush()

    def flush(self) -> None:
        if self._held:
            self._on_delta("reasoning" if self._state == "thinking" else "text", self._held)
            self._held = ""


def _without_native_calls(message: Message) -> Message:
    """History from a model that had tools, for one that has none."""
    calls = "".join(f"\n{call.name}({call.arguments})" for call in message.native_calls)
    answers = message.answers and replace(message.answers, is_native=False)
    return replace(message, text=message.text + calls, calls=[], answers=answers)
