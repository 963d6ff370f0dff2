"""The history that the model sees. It only grows until it no longer fits, which keeps providers' caches warm."""

import json
from collections.abc import Callable
from dataclasses import replace

from ..core.report import Json
from ..providers.messages import Message

_INTERRUPTED = {"status": "error", "hints": ["Interrupted: this call may or may not have run. Check the scene."]}
_UNFINISHED = "(This request was stopped before it was finished.)"


class Conversation:
    """Blender keeps the history, so `send` tells it of every change."""

    def __init__(self, history: list[Json], send: Callable[[Json], None]) -> None:
        self.messages = [Message.from_json(message) for message in history]
        self._send = send

    def append(self, message: Message) -> None:
        self.messages.append(message)
        self._send({"type": "message", "message": message.to_json()})

    def rewrite(self, messages: list[Message]) -> None:
        self.messages = messages
        self._send({"type": "history", "messages": [message.to_json() for message in messages]})

    def begin_request(self, request: Message) -> None:
        """Mends what Stop, a fault or a crash left open. Servers refuse a call with no result, or an endless turn."""
        if self.messages and (last := self.messages[-1]).role == "user" and last.text == request.text:
            self.rewrite([*self.messages[:-1], replace(request, summary=last.summary)])
            return
        for answered, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                for call in message.calls[answered:]:
                    self.append(Message("tool", json.dumps(_INTERRUPTED), answers=call))
                break
        if self.messages and self.messages[-1].role != "assistant":
            self.append(Message("assistant", _UNFINISHED))
        self.append(request)

    def withdraw_request(self) -> None:
        """For a request that was refused or cannot fit, which would make every later one fail too."""
        if (last := self.messages[-1]).role == "user":
            self.rewrite(
                [*self.messages[:-1], *[Message("user", "(Withdrawn.)", summary=last.summary)] * bool(last.summary)]
            )


def latest_request(messages: list[Message]) -> int:
    """Its position."""
    return max(position for position, message in enumerate(messages) if message.role == "user")


def without_reasoning(message: Message) -> Message:
    """A reply as any other model would be shown it."""
    return replace(message, author="", original={}, reasoning="")
