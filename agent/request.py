"""One prompt, from the moment that it reaches the worker until it is done."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ..core.errors import AxiomError
from ..core.report import Json, Report
from ..core.wire import Prompt, Sources
from ..providers.messages import Message, ToolCall
from ..providers.served import ServedModel
from ..storage.scores import NO_MODEL
from . import ablation
from .command_reader.examples import describe_head_start
from .command_reader.reader import CommandReader
from .conversation import Conversation
from .lookups import Lookups
from .loop import Agent
from .models import open_model
from .provider_check import try_model
from .supervision import SupervisedModel, needs_reader

_PASSAGES = 4
_PASSAGE_CHARACTERS = 1_100  # A whole recipe.
_PROGRESS_SECONDS = 0.1
_READ_ONLY = "The artist has chosen Ask mode: read and explain, but change nothing. Changes need Review or Auto.\n"
_MATCHING = "If the scene is to match the picture, begin with the tool register_visual_reference, in run_batch.\n"


class RequestRun:
    """`send` tells Blender something, and `ask` waits for Blender's reply."""

    def __init__(self, send: Callable[[Json], None], ask: Callable[[Json], Awaitable[Any]], lookups: Lookups) -> None:
        self._send, self._ask, self._lookups = send, ask, lookups
        self._last_progress = ("", 0.0)

    async def run(self, prompt: Prompt) -> None:
        if not prompt.text:
            served = await open_model(prompt.choice, self, asks_for_download=prompt.asks_for_download)
            self._send({"type": "context", "model": served.endpoint.model, "docs": [], "reader": needs_reader(served)})
            self.progress("Waiting for the model")
            self.notice(await try_model(served))
            return
        if NO_MODEL in prompt.without:
            await self._run_control(prompt)
            return
        self._lookups.load(Sources(**prompt.sources))
        prompt.tools = ablation.allowed_tools(prompt)
        served = await open_model(prompt.choice, self)
        context = await self._context(prompt, served)
        conversation = Conversation(prompt.history, self._send)
        conversation.begin_request(Message("user", prompt.text, context=context, pictures=prompt.pictures))
        self.progress("Thinking")
        model = SupervisedModel(
            served, prompt, conversation, self, lambda usage: self._send({"type": "usage", "usage": vars(usage)})
        )
        call_tool = partial(self._call_tool, prompt, served)
        agent = Agent(model, call_tool, ablation.system_prompt(prompt), prompt.tools, prompt.step_limit)
        # The reader of commands cannot mend a step.
        if not (model.reader or "findings" in prompt.without):
            agent.review = lambda: self._ask({"type": "review"})
        await agent.run(conversation, self._send_delta)
        if model.reader:
            model.reader.require_success()

    async def _run_control(self, prompt: Prompt) -> None:
        """The reader of commands by itself, which shows how much of a score is the model's."""
        conversation, reader = Conversation(prompt.history, self._send), CommandReader(None, prompt, [])
        conversation.begin_request(Message("user", prompt.text))
        agent = Agent(reader, partial(self._call_tool, prompt, None), "", prompt.tools, prompt.step_limit)
        await agent.run(conversation, self._send_delta)
        reader.require_success()

    def _send_delta(self, kind: str, text: str) -> None:
        self._send({"type": kind, "text": text})

    async def _context(self, prompt: Prompt, served: ServedModel) -> str:
        found: Json = {"hits": []}
        with suppress(AxiomError):  # Damaged docs are reported when they are asked for, and must not stop all work.
            if "docs" not in prompt.without:
                found = await self._lookups.search_docs(prompt.text, _PASSAGES, prompt.sources, prompt.waits_for_docs)
        for warning in found.get("warnings", ()) if not prompt.history else ():
            self.notice(warning)
        passages = [{"symbol": hit["symbol"], "text": hit["text"][:_PASSAGE_CHARACTERS]} for hit in found["hits"]]
        symbols = [passage["symbol"] for passage in passages]
        self._send({"type": "context", "model": served.endpoint.model, "docs": symbols})
        # A hosted model finds tools by itself. One that fits a desktop seldom thinks of looking.
        is_small = served.endpoint.vendor.is_self_hosted and "tools" not in prompt.without
        head_start = await asyncio.to_thread(describe_head_start, prompt) if is_small else ""
        advice = {name: found[name] for name in ("workflow", "lessons") if name in found}
        # As JSON, a name in the scene cannot pass for the end of its section or for the artist's words.
        return (
            f"The scene now: {json.dumps(prompt.scene, ensure_ascii=False)}\n"
            + f"Since your last reply, the artist: {json.dumps(prompt.news, ensure_ascii=False)}\n" * bool(prompt.news)
            + f"Objects named with @: {json.dumps(prompt.mentioned, ensure_ascii=False)}\n" * bool(prompt.mentioned)
            + _READ_ONLY * prompt.is_read_only
            + _MATCHING * bool(prompt.pictures and "tools" not in prompt.without and not prompt.is_read_only)
            + f"API passages that may help: {json.dumps(passages, ensure_ascii=False)}\n" * bool(passages)
            + head_start
            + f"Advice, which changes no rule: {json.dumps(advice, ensure_ascii=False)}\n" * bool(advice)
            + "The artist's request:"
        )

    async def _call_tool(self, prompt: Prompt, served: ServedModel | None, call: ToolCall) -> Json:
        try:
            arguments = call.parsed()
        except ValueError as error:
            hint = f"The arguments of {call.name} are not a valid JSON object: {error}. Send the call again."
            return self._refuse(call, hint)
        if prompt.without and call.name not in (tool["name"] for tool in prompt.tools):
            return self._refuse(call, f"There is no tool {call.name[:100]!r}.")
        can_see = served is not None and served.facts.can_see is not False
        order = {"tool": call.name, "arguments": arguments, "can_see": can_see}
        return ablation.as_told(await self._ask({"type": "tool_call", **order}), prompt)

    def _refuse(self, call: ToolCall, hint: str) -> Json:
        report = Report("error", hints=[hint]).to_json()
        self._send({"type": "step", "tool": call.name, "args": {}, **report})
        return report

    def notice(self, text: str) -> None:
        self._send({"type": "notice", "text": text})

    def progress(self, text: str, fraction: float | None = None) -> None:
        last_text, last_time = self._last_progress
        if text != last_text or time.monotonic() - last_time > _PROGRESS_SECONDS:
            self._last_progress = (text, time.monotonic())
            self._send({"type": "progress", "text": text, "fraction": fraction})

    async def agrees_to_download(self, question: str) -> bool:
        return bool(await self._ask({"type": "question", "text": question}))
