"""What Blender and the worker say to each other: JSON objects, one a line, over a loopback socket.

Blender sends:   prompt, stop, reply (to a tool_call or a question), ask, load_docs
The worker sends: text, reasoning, notice, progress, tool_call, question, message, done, answer, docs

A message that belongs to a prompt carries its `request` number. One that wants a reply carries an `id`.
"""

import json
from dataclasses import dataclass, field

from .report import Json

MAX_MESSAGE_BYTES = 256 * 2**20
MAX_PROMPT_CHARACTERS = 100_000


def encode(message: Json) -> bytes:
    return json.dumps(message).encode("ascii") + b"\n"


@dataclass
class Prompt:
    """All that the worker needs for one request. It keeps no conversation, so its death loses none."""

    text: str
    scene: Json
    object_names: list[str]
    tools: list[Json]
    provider: str
    model: str
    address: str
    step_limit: int
    online: bool
    reference: str | None
    waits_for_docs: bool
    history: list[Json] = field(default_factory=list)
