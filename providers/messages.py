"""The conversation in a form that belongs to no vendor, and what a model must be able to do."""

import json
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Literal, Protocol

from ..core.pictures import media_type
from ..core.report import Json
from ..core.usage import Usage

# The name of a call that the server could not read. Its arguments are the `error`, and what was `written`.
UNREADABLE_CALL = "unreadable_call"


@dataclass
class ToolCall:
    name: str
    # The arguments as the model wrote them, which may not be valid JSON.
    arguments: str
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:24]}")
    # False when Axiom read the call out of the reply's text, in which case the server does not know of the call.
    is_native: bool = True

    def parsed(self) -> Json:
        """Raises ValueError, saying what is wrong, unless the arguments are a JSON object."""
        try:
            arguments = json.loads(self.arguments.strip() or "null")
        except RecursionError:
            raise ValueError("they are nested too deeply") from None
        if not isinstance(arguments, dict | None):
            raise ValueError(f"they are a {type(arguments).__name__}")
        return arguments or {}

    def replayable(self) -> Json:
        """The arguments to send back in the history: empty if they are malformed, since servers would refuse them."""
        try:
            arguments = self.parsed()
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            return {}
        return arguments


@dataclass
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    # On a user's message: the scene and the docs that Axiom added to the words.
    context: str = ""
    # On a user's message: a summary that replaces the conversation before it.
    summary: str = ""
    # On a user's or a tool's message: JPEG or PNG files, in base64.
    pictures: list[str] = field(default_factory=list)
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    # On a tool's message: the call that it answers.
    answers: ToolCall | None = None
    # On a reply: the model that wrote it, and the raw parts that go back unchanged, to that model only.
    author: str = ""
    original: Json = field(default_factory=dict)
    usage: Usage | None = None
    # The server ended its turn early, and goes on when it is asked again.
    is_paused: bool = False

    @property
    def full_text(self) -> str:
        if self.answers and not self.answers.is_native:
            return f"Axiom's report:\n{self.text}"
        summary = ""
        if self.summary:
            summary = f"Notes on the conversation so far: {json.dumps(self.summary, ensure_ascii=False)}"
        return "\n\n".join(filter(None, (summary, self.context, self.text)))

    @property
    def wire_role(self) -> str:
        return "user" if self.answers and not self.answers.is_native else self.role

    @property
    def native_calls(self) -> list[ToolCall]:
        return [call for call in self.calls if call.is_native]

    @property
    def picture_urls(self) -> list[str]:
        return [f"data:{media_type(picture)};base64,{picture}" for picture in self.pictures]

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_json(cls, content: Json) -> "Message":
        parts: Json = {
            "calls": [ToolCall(**call) for call in content["calls"]],
            "answers": ToolCall(**content["answers"]) if content["answers"] else None,
            "usage": Usage(**content["usage"]) if content["usage"] else None,
        }
        return cls(**content | parts)


OnDelta = Callable[[Literal["text", "reasoning"], str], None]


def ignore_deltas(kind: str, text: str) -> None:
    """The OnDelta for a reply that the user is not shown."""


class Model(Protocol):
    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        """Streams one reply. A reply that was cut short raises ModelError, so that its calls never run."""
        ...


class User(Protocol):
    """How work in the worker talks to the person who is waiting for it."""

    def notice(self, text: str) -> None: ...

    def progress(self, text: str, fraction: float | None = None) -> None: ...

    async def agrees_to_download(self, question: str) -> bool: ...


def function_tools(tools: list[Json]) -> list[Json]:
    """The catalog in the form that Chat Completions and Ollama share."""
    return [
        {
            "type": "function",
            "function": {"name": t["name"], "description": t["description"], "parameters": t["schema"]},
        }
        for t in tools
    ]
