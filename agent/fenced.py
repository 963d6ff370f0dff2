"""For models that cannot call tools: the Python in a reply's code fence is run as execute_code."""

import json
import re
import textwrap
from dataclasses import replace

from ..core.report import Json
from ..prompts import read_prompt
from ..providers.faults import ToolsUnsupported
from ..providers.messages import Message, Model, OnDelta, ToolCall
from .signatures import signatures

_FENCE_LINE = re.compile(r"\s*(`{3,}|~{3,})\s*(\w*)\s*")


def fenced_code(text: str) -> str:
    """The code of all closed Python fences. A fence with no language counts if it uses bpy or tools."""
    blocks: list[str] = []
    lines: list[str] = []
    opening = None
    for line in text.rpartition("</think>")[2].replace("\r\n", "\n").split("\n"):
        fence = _FENCE_LINE.fullmatch(line) if "```" in line or "~~~" in line else None
        if opening is None:
            opening, lines = fence, []
        elif fence and not fence[2] and fence[1].startswith(opening[1]):
            code, language = textwrap.dedent("\n".join(lines)), opening[2].lower()
            if language in ("python", "python3", "py") or (not language and re.search(r"\b(bpy|tools)\.", code)):
                blocks.append(code)
            opening = None
        else:
            lines.append(line)
    return "\n".join(blocks).strip("\n")


class FencedCodeFallback:
    """Offers tools first. Some servers refuse them; others drop them silently, and the model writes code instead."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._refuses_tools = False
        self._already_run: set[str] = set()

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        if not self._refuses_tools:
            try:
                reply = await self._model.reply(system, messages, tools, on_delta)
            except ToolsUnsupported:
                self._refuses_tools = True
        if self._refuses_tools:
            usable = [tool for tool in tools if tool["name"] not in ("execute_code", "run_batch")]
            system += "\n\n" + read_prompt("fenced.md").format(functions=signatures(usable, "tools."))
            reply = await self._model.reply(system, list(map(_without_native_calls, messages)), [], on_delta)
        # A model that does call tools means its code to be read, not run.
        calls_tools = reply.calls or (not self._refuses_tools and any(message.native_calls for message in messages))
        code = "" if calls_tools else fenced_code(reply.text)
        if code.strip() and code not in self._already_run:  # A closing summary often quotes the script.
            self._already_run.add(code)
            reply.calls.append(ToolCall("execute_code", json.dumps({"code": code}), is_native=False))
        return reply


def _without_native_calls(message: Message) -> Message:
    """History from a model that had tools, for one that has none."""
    calls = "".join(f"\n{call.name}({call.arguments})" for call in message.native_calls)
    answers = message.answers and replace(message.answers, is_native=False)
    return replace(message, text=message.text + calls, calls=[], answers=answers)
