"""The history that the model sees. It is append-only, which keeps providers' caches warm."""

import json
from collections.abc import Callable

from ..core.report import Json
from ..providers.messages import Message

_INTERRUPTED = {"status": "error", "hints": ["Interrupted: this call may or may not have run. Check the scene."]}


class Conversation:
    def __init__(self, history: list[Json], on_append: Callable[[Json], None]) -> None:
        self.messages = [Message.from_json(message) for message in history]
        self._on_append = on_append

    def append(self, message: Message) -> None:
        self.messages.append(message)
        self._on_append(message.to_json())

    def close_open_calls(self) -> None:
        """After Stop or a crash. A call without a result makes every later request fail."""
        for answered, message in enumerate(reversed(self.messages)):
            if message.role != "tool":
                for call in message.calls[answered:]:
                    self.append(Message("tool", json.dumps(_INTERRUPTED), answers=call))
                return
