"""What Blender and the worker say to each other: JSON objects, one a line, over a loopback socket.

Blender sends:    prompt, steer, stop, reply (to a tool_call, a review or a question), load_docs, ask, cancel, outside
The worker sends: context, text, reasoning, notice, progress, tool_call, review, question, question_withdrawn,
                  message, history, steered, usage, done, docs, answer, ask_progress, outside

`ask` calls one of the services in services.py, and `answer`, `ask_progress` and `cancel` carry the `id` of that call.
A message that belongs to a prompt carries its `request` number. A message that wants a reply carries an `id`.
`steer` has the `Prompt` fields of further words from the user, and `steered` says that the model now has them.
An `outside` message is about an outside client's call: see mcp_endpoint/calls.py.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .report import Json
from .settings import Settings

MAX_MESSAGE_BYTES = 256 * 2**20
MAX_PROMPT_CHARACTERS = 100_000
# The features that `axiom eval` can switch off, to measure what each is worth.
OPTIONAL_FEATURES = ("tools", "docs", "hints", "findings")
# What the user is asked to agree to: one of Axiom's downloads, starting their agent, or something that a model wants.
QuestionTopic = Literal["download", "agent", "permission"]


def encode(message: Json) -> bytes:
    return json.dumps(message).encode("ascii") + b"\n"


@dataclass(frozen=True)
class ModelChoice:
    """The model that the user chose, and how to reach it. There is no API key here: the worker looks that up."""

    provider: str
    model: str
    address: str
    # Whether Axiom may reach other computers.
    online: bool
    # The user's limit on the context's size, or 0 for none.
    context_tokens: int
    # How long the server may send nothing before a reply counts as failed, or 0 for the default.
    silence_seconds: int
    proxy: str
    certificate_file: str
    thinking: str = "AUTO"

    @classmethod
    def of(cls, settings: Settings, *, online: bool) -> "ModelChoice":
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
            settings.thinking,
        )


@dataclass(frozen=True)
class Sources:
    """Where the worker finds the docs and lessons that it searches."""

    # The API reference's folder, or None while it is being written.
    reference: str | None
    blender_version: list[int]
    docs_folders: list[str]
    team_folders: list[Json]


@dataclass
class Prompt:
    """All that the worker needs for one request. Blender keeps the conversation, so a worker that dies loses none."""

    tools: list[Json]
    choice: ModelChoice
    step_limit: int
    spending_limit_usd: float
    # What the conversation has cost so far.
    spent_usd: float
    # The fields of `Sources`.
    sources: Json
    # Whether a search of the docs waits until the API reference is indexed.
    waits_for_docs: bool
    # The limit on the tokens of replies with no known price, or 0, and how many the conversation has used.
    token_limit: int = 0
    unpriced_tokens: int = 0
    is_read_only: bool = False
    # The features that `axiom eval` has switched off.
    without: list[str] = field(default_factory=list)
    # The user pressed Download for this model, so it may be pulled even to an Ollama server that is not Axiom's.
    asks_for_download: bool = False
    # The user's words. With none, the worker only checks that the model answers.
    text: str = ""
    # The summary of the scene that a model is shown.
    scene: Json = field(default_factory=dict)
    # Every object's type by its name. The summary lists only a few objects.
    outline: dict[str, str] = field(default_factory=dict)
    # Descriptions of the objects that the text names with an @.
    mentioned: Json = field(default_factory=dict)
    # Readings of the selection and of what else the text seems to name, by headings such as "object Rig".
    briefing: Json = field(default_factory=dict)
    # What "this" means, if it is not the scene's selection: the nodes in an editor, say, or a button.
    subject: Json = field(default_factory=dict)
    leaves_out_selection: bool = False
    # The end of Blender's log, if it has just shown an error or a warning.
    reports: list[Json] = field(default_factory=list)
    # The standing instructions, by where they come from.
    instructions: Json = field(default_factory=dict)
    # PNG files, in base64.
    pictures: list[str] = field(default_factory=list)
    history: list[Json] = field(default_factory=list)
    # What the user has changed or undone since the last request.
    artist_changes: Json = field(default_factory=dict)

    def to_json(self) -> Json:
        return {**vars(self), "choice": vars(self.choice)}

    @classmethod
    def from_json(cls, content: Json) -> "Prompt":
        parts: Json = {"choice": ModelChoice(**content["choice"])}
        return cls(**content | parts)


def as_offered(tools: Iterable[Json]) -> list[Json]:
    """The part of each tool in the catalog that a model gets."""
    return [{key: tool[key] for key in ("name", "description", "schema")} for tool in tools]
