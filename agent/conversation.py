"""The history that the model sees. It is edited as seldom as possible, which keeps providers' caches valid."""

import json
from collections.abc import Callable
from dataclasses import replace

from ..core.report import Json
from ..providers.messages import Message

# The end of the context of words that start no new request.
ADDITION = "While you were working, the artist added:"
_INTERRUPTED = {"status": "error", "hints": ["Interrupted: this call may or may not have run. Check the scene."]}
_UNFINISHED = "(This request was stopped before it was finished.)"
_OLD_PICTURE = {
    "user": "\n(Its pictures are not sent again. look with the view ATTACHED shows the latest ones.)",
    "tool": "\n(Its picture is not sent again.)",
}
_PAUSED = "(Pausing to read what the artist has added.)"


class Conversation:
    """Blender stores the history, so every change is sent there."""

    def __init__(self, messages: list[Message], send: Callable[[Json], None]) -> None:
        self.messages = messages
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
        if (
            self.messages
            and (last := self.messages[-1]).role == "user"
            and last.text.removesuffix(_OLD_PICTURE["user"]) == request.text
        ):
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


def earlier_requests(history: list[Json], *, signs_history: bool) -> list[Message]:
    """The stored history as a new request starts from it: without pictures, which are most of its bytes.

    A request looks the same from then on, so a cache loses only what followed the last request's first picture.
    """
    messages, is_edited = [], False
    for message in map(Message.from_json, history):
        is_edited &= message.role != "user" or message.context.endswith(ADDITION)
        if message.pictures:
            message, is_edited = replace(message, text=message.text + _OLD_PICTURE[message.role], pictures=[]), True
        elif is_edited and message.role == "assistant":
            # Its count of tokens included the pictures, and so did its signature.
            message = replace(without_reasoning(message) if signs_history else message, usage=None)
        messages.append(message)
    return messages


def latest_request(messages: list[Message]) -> int:
    """The position of the last message from the user."""
    return max(position for position, message in enumerate(messages) if message.role == "user")


def without_reasoning(message: Message) -> Message:
    """The reply without the reasoning and signatures that only its author accepts."""
    return replace(message, author="", original={}, reasoning="")
