"""The history that the model sees. Until it is too long it is only added to, which keeps providers' caches valid."""

import json
from collections.abc import Callable
from dataclasses import replace

from ..core.report import Json
from ..providers.messages import Message

_INTERRUPTED = {"status": "error", "hints": ["Interrupted: this call may or may not have run. Check the scene."]}
_UNFINISHED = "(This request was stopped before it was finished.)"
_PAUSED = "(Pausing to read what the artist has added.)"


class Conversation:
    """Blender stores the history, so every change is sent there."""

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
        """Adds the request, after closing any turn that Stop, an error or a crash left open.

        Servers refuse a history in which a call has no result, or a turn has no end.
        """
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

    def interject(self, words: Message) -> None:
        """Adds what the artist says during a request. Some servers refuse it straight after a tool's result."""
        if self.messages[-1].role != "assistant":
            self.append(Message("assistant", _PAUSED))
        self.append(words)

    def withdraw_request(self) -> None:
        """Removes a request that was refused or cannot fit, since it would make every later request fail too."""
        *kept, last = self.messages
        if last.role != "user":
            return
        if last.summary:
            kept.append(Message("user", "(Withdrawn.)", summary=last.summary))
        self.rewrite(kept)


def latest_request(messages: list[Message]) -> int:
    """The position of the last message from the user."""
    return max(position for position, message in enumerate(messages) if message.role == "user")


def without_reasoning(message: Message) -> Message:
    """The reply without the reasoning and signatures that only its author accepts."""
    return replace(message, author="", original={}, reasoning="")
