"""The text of an agent's turn. An agent keeps its own history, so it is sent only the messages that it has not seen."""

import re

from ...core.report import Json, compact_json
from ...prompts import read_prompt
from ...providers.messages import Message
from ...safety.truncation import cut_to

MAX_RECAP_CHARACTERS = 60_000
_MAX_REPORT_BYTES, _MAX_FIELD_BYTES = 1_500, 20_000
_RECAP = "What has happened in this conversation before the message below, oldest first: "
# Claude's agent sends its model the file whose path follows an @, even in an object's name. So such an @ is escaped,
# as in JSON. An @ before a plain name stays, since the agent's folder has no such file.
_FILE_MENTION = re.compile(r"""@(?=[~."']|[^\s@/\\]*+[@/\\])""")
_SPEAKERS = {"user": "artist", "assistant": "you", "tool": "report"}


def prompt_text(system: str, unseen: list[Message]) -> str:
    """`system` is empty if the agent already has it."""
    *earlier, last = unseen
    parts = (system, system and read_prompt("agent.md"), _RECAP + _recap(earlier) if earlier else "", last.full_text)
    return _FILE_MENTION.sub(r"\\u0040", "\n\n".join(filter(None, parts)))


def _recap(messages: list[Message]) -> str:
    """The newest messages that fit."""
    kept, room = [], MAX_RECAP_CHARACTERS
    for message in reversed(messages):
        if (room := room - len(compact_json(entry := _entry(message)))) < 0:
            kept.append({"left_out": "what came before this"})
            break
        kept.append(entry)
    return compact_json(kept[::-1])


def _entry(message: Message) -> Json:
    calls = [{"tool": call.name, "args": call.replayable()} for call in message.calls]
    fields = {"notes": message.summary, _SPEAKERS[message.role]: message.text, "called": calls}
    limit = _MAX_REPORT_BYTES if message.role == "tool" else _MAX_FIELD_BYTES
    return {name: cut_to(value, limit) for name, value in fields.items() if value}
