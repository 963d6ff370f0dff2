"""For servers that may not read a model's tool calls: Axiom finds them, or a script to run, in the reply's text."""

import json
from dataclasses import replace
from typing import Literal

from ..core.markdown import blocks
from ..core.report import Json
from ..prompts import read_prompt
from ..providers.faults import ToolsUnsupported
from ..providers.messages import UNREADABLE_CALL, Message, OnDelta, ToolCall
from ..providers.served import ServedModel
from .signatures import signatures
from .written_calls import closing_calls, code_to_run

_OPENING, _CLOSING = "<think>", "</think>"
_NO_TOOLS = "You cannot call tools here."
_PERHAPS_NO_TOOLS = "If you were given tools, call them, and ignore the rest of this paragraph."


class CallsInText:
    """A `Model` that offers tools natively first, and falls back on the reply's text.

    Some servers refuse tools. Others drop them silently, or pass a call on as text.
    """

    def __init__(self, model: ServedModel, catalog: list[Json]) -> None:
        self._model, self._schemas = model, {tool["name"]: tool["schema"] for tool in catalog}
        self._refuses_tools = False
        # Ollama says whether a model takes tools. With other servers, only a call shows that the tools arrived.
        self._may_drop_tools = model.endpoint.vendor.name != "ollama"

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        splitter = _ThoughtSplitter(on_delta)
        reply = await self._ask(system, messages, tools, splitter)
        splitter.flush()
        _move_thought(reply)
        if reply.calls and reply.calls[0].name == UNREADABLE_CALL:
            # The server knows only the core tools, and small models often call the others directly.
            written = reply.calls[0].replayable().get("written", "")
            if calls := closing_calls(written, self._schemas)[1]:
                reply.text, reply.calls = "", calls
        if not (reply.calls or self._refuses_tools):
            # The calls are cut from the text, so that the history has them in the form that the model was trained on.
            reply.text, reply.calls = closing_calls(reply.text, self._schemas)
            if not (reply.calls or reply.text.strip()):  # Some models forget to end their thought first.
                reply.calls = closing_calls(reply.reasoning, self._schemas)[1]
        has_called = any(message.native_calls for message in (*messages, reply) if message.author == reply.author)
        lacks_tools = self._refuses_tools or (self._may_drop_tools and not has_called)
        if lacks_tools and (code := code_to_run(reply.text)):
            reply.calls.append(ToolCall("execute_code", json.dumps({"code": code}), is_native=False))
        return reply

    async def _ask(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        instructions = read_prompt("fenced.md").strip()
        if not self._refuses_tools:
            # The fallback stays even once tools work, since a changed system prompt would cost the server its cache.
            fallback = f"\n\n{_PERHAPS_NO_TOOLS} {instructions}" if self._may_drop_tools else ""
            try:
                return await self._model.reply(system + fallback, messages, tools, on_delta)
            except ToolsUnsupported:
                self._refuses_tools = True
        system += f"\n\n{_NO_TOOLS} {instructions}"
        if usable := [tool for tool in tools if tool["name"] not in ("execute_code", "run_batch")]:
            system += f"\n\nThe script also has these functions:\n{signatures(usable, 'tools.')}"
        return await self._model.reply(system, list(map(_without_native_calls, messages)), [], on_delta)


def _move_thought(reply: Message) -> None:
    """Moves a thought in tags from the text to the reasoning. The opening tag may be in the server's template."""
    text = reply.text
    unquoted = (block for block in blocks(text) if not (block.is_code and block.is_closed))
    end = max((text.rfind(_CLOSING, block.start, block.end) for block in unquoted), default=-1)
    if end < 0 and text.lstrip().startswith(_OPENING):
        end = (text + _CLOSING).index(_CLOSING)
    if end >= 0:
        reply.reasoning += text[:end].replace(_OPENING, "").strip()
        reply.text = text[end + len(_CLOSING) :].strip()


class _ThoughtSplitter:
    """Passes a stream on, but sends a thought in tags at its start as reasoning."""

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
            else:  # Hold back the last characters, which may be the start of the closing tag.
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
    """The message with its tool calls written as text, for a model that has no tools."""
    calls = "".join(f"\n{call.name}({call.arguments})" for call in message.native_calls)
    answers = replace(message.answers, is_native=False) if message.answers else None
    return replace(message, text=message.text + calls, calls=[], answers=answers)
