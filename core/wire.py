"""What Blender and the worker say to each other: JSON objects, one a line, over a loopback socket.

Blender sends:    prompt, stop, reply (to a tool_call, a review or a question), load_docs, ask, cancel, outside
The worker sends: context, text, reasoning, notice, progress, tool_call, review, question, message, history,
                  usage, done, docs, answer, ask_progress, outside

`ask` calls one of the services in services.py, and `answer`, `ask_progress` and `cancel` carry the `id` of that call.
A message that belongs to a prompt carries its `request` number. One that wants a reply carries an `id`.
An `outside` message is about an outside client's call: see mcp_endpoint/calls.py.
"""

import json
import os
from dataclasses import dataclass, field

from .report import Json
from .settings import Settings

MAX_MESSAGE_BYTES = 256 * 2**20
MAX_PROMPT_CHARACTERS = 100_000
AIDS = ("tools", "docs", "hints", "findings")


def encode(message: Json) -> bytes:
    return json.dumps(message).encode("ascii") + b"\n"


@dataclass(frozen=True)
class Choice:
    """The model that the user chose, and how to reach it. The worker finds its key by itself."""

    provider: str
    model: str
    address: str
    online: bool
    context_tokens: int
    silence_seconds: int
    proxy: str
    certificate_file: str

    @classmethod
    def of(cls, settings: Settings, *, online: bool) -> "Choice":
        proxy = settings.proxy.strip()
        return cls(
            settings.provider,
            settings.models.get(settings.provider, "").strip(),
            settings.addresses.get(settings.provider, "").strip(),
            online,
            settings.context_tokens,
            settings.silence_seconds,
            f"http://{proxy}" if proxy and "://" not in proxy else proxy,
            os.path.expanduser(settings.certificate_file.strip()),
        )


@dataclass(frozen=True)
class Sources:
    """What is searched."""

    # The reference's folder, or None while it is being written.
    reference: str | None
    blender_version: list[int]
    docs_folders: list[str]
    team_folders: list[Json]


@dataclass
class Prompt:
    """All that the worker needs for one request. It keeps no conversation, so its death loses none."""

    tools: list[Json]
    choice: Choice
    step_limit: int
    spending_limit_usd: float
    spent_usd: float
    sources: Json
    waits_for_docs: bool
    is_read_only: bool = False
    # The AIDS that `axiom eval` has switched off.
    without: list[str] = field(default_factory=list)
    # The user has asked for this very model, so it may be pulled to a server of their own too.
    asks_for_download: bool = False
    # Empty to only try the model.
    text: str = ""
    scene: Json = field(default_factory=dict)
    # Some objects' names, with their types, for a model that can only choose from a list.
    object_kinds: dict[str, str] = field(default_factory=dict)
    # The objects that the text names with an @.
    mentioned: Json = field(default_factory=dict)
    # PNG files, in base64.
    pictures: list[str] = field(default_factory=list)
    history: list[Json] = field(default_factory=list)
    # What the user has changed or undone since the last request.
    news: Json = field(default_factory=dict)
    has_same_selection: bool = False

    def to_json(self) -> Json:
        return {**vars(self), "choice": vars(self.choice)}

    @classmethod
    def from_json(cls, content: Json) -> "Prompt":
        parts: Json = {"choice": Choice(**content["choice"])}
        return cls(**content | parts)
