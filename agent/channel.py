"""The messages that the worker sends to Blender during one request."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from ..core.report import Json
from ..core.usage import Usage
from ..core.wire import QuestionTopic

_PROGRESS_SECONDS = 0.1


class RequestChannel:
    """`send` only sends a message, and `ask` waits for Blender's reply to it. Providers see this class as `User`."""

    def __init__(self, send: Callable[[Json], None], ask: Callable[[Json], Awaitable[Any]]) -> None:
        self.send, self.ask = send, ask
        # The `Prompt` fields of each message that the user has sent meanwhile, until the model gets it.
        self.steering: deque[Json] = deque()
        self._last_progress = ("", 0.0)

    def delta(self, kind: str, text: str) -> None:
        self.send({"type": kind, "text": text})

    def usage(self, usage: Usage, context: Json | None) -> None:
        """`context` has the tokens that are `used` and their `limit`. None after a reply outside the conversation."""
        self.send({"type": "usage", "usage": vars(usage), "context": context})

    def notice(self, text: str) -> None:
        self.send({"type": "notice", "text": text})

    def progress(self, text: str, fraction: float | None = None) -> None:
        last_text, last_time = self._last_progress
        if text != last_text or time.monotonic() - last_time > _PROGRESS_SECONDS:
            self._last_progress = (text, time.monotonic())
            self.send({"type": "progress", "text": text, "fraction": fraction})

    async def agrees_to_download(self, question: str) -> bool:
        return await self.agrees("download", question)

    async def agrees(self, topic: QuestionTopic, question: str, detail: str = "") -> bool:
        try:
            return bool(await self.ask({"type": "question", "topic": topic, "text": question, "detail": detail}))
        except asyncio.CancelledError:
            self.send({"type": "question_withdrawn"})
            raise
