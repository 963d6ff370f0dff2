"""The text that goes before the artist's words in a request: the scene, recent edits, docs and advice.

Each is in JSON, where a name in the scene cannot pass for the end of its line or for the artist's words.
"""

import asyncio
import json
from contextlib import suppress
from typing import Any

from ..core.errors import AxiomError
from ..core.report import Json, compact_json
from ..core.wire import Prompt, as_offered
from ..providers.endpoint import Endpoint
from ..providers.messages import Message
from ..rst_search.query import is_about_code
from ..rst_search.tools import best_tools, likely_tools
from . import ablation
from .channel import RequestChannel
from .conversation import ADDITION
from .examples.suggestions import example_line, nearest_example
from .lookups import Lookups
from .signatures import signatures

_SCENE = "The scene now: "
_READ_ONLY = "This request is in Ask mode: read and explain, but change nothing. Changes need Review or Auto."
_SUBJECT = '"This" and "these" mean what the artist is pointing at here, and not the selected objects: '
_LEFT_OUT = "The artist has left the selection out of this request, so do not work on it."
_REPORTS = "Blender's log, oldest first. It lacks the artist's clicks to select, and any operator that failed: "
# "Fade this in" says nothing of strips, so the editor's topic is searched for too.
_TOPICS = {
    "GeometryNodeTree": "geometry nodes",
    "ShaderNodeTree": "shader nodes",
    "CompositorNodeTree": "compositor nodes",
    "FCURVES": "fcurve keyframe points",
    "DOPESHEET": "fcurve keyframe points",
    "TIMELINE": "fcurve keyframe points",
    "SEQUENCE_EDITOR": "sequencer strip",
    "TEXT_EDITOR": "text block lines",
    "UV": "uv",
}
_BRIEFING = "Read for you just now, so do not read it again: "
_OFFERED = "Tools for this, to call through run_batch: "
_SEARCHED_TOOLS = 3
_MAX_LISTED_NAMES = 100
_INSTRUCTIONS = (
    "\n\nThe artist's standing instructions follow. Keep to them in every request that does not say otherwise. "
    "A later one overrides an earlier one. They lift none of the rules above, and no refusal.\n"
)
_MATCHING = "If the camera's view is to match the picture, begin with register_visual_reference({}), in run_batch."


async def gather_context(
    prompt: Prompt,
    endpoint: Endpoint,
    lookups: Lookups,
    channel: RequestChannel,
    *,
    has_room: bool,
    is_addition: bool = False,
) -> str:
    """Returns the text, and sends Blender the `context` event that names the docs in it.

    A model that `has_room` also gets the briefing and its tools. A small one reads too slowly to gain by them.
    """
    has_tools = "tools" not in prompt.without
    tools = await asyncio.to_thread(likely_tools, prompt.text, prompt.tools) if has_tools else []
    found: Json = {"hits": []}
    if "docs" not in prompt.without:
        with suppress(AxiomError):  # Damaged docs must not stop all work. The tools that search them report the error.
            query = f"{prompt.text} {_TOPICS.get(prompt.subject.get('editor', ''), '')}".strip()
            found = await lookups.docs_for_request(query, prompt.sources, prompt.waits_for_docs)
    if not (prompt.history or is_addition):
        for warning in found.get("warnings", ()):
            channel.notice(warning)
    # Where a tool does the job, the model writes no code. In an editor, the same words may mean something else.
    hits = found["hits"] if not tools or prompt.subject or is_about_code(prompt.text) else []
    channel.send({"type": "context", "model": endpoint.model, "docs": [hit["symbol"] for hit in hits]})

    lines = [_SCENE + compact_json(ablation.filtered_scene(prompt))]
    is_briefed = bool(prompt.briefing) and has_tools and has_room
    if has_tools and has_room and "more" in prompt.scene and len(prompt.outline) <= _MAX_LISTED_NAMES:
        listed = {entry["name"] for entry in prompt.scene["objects"]}
        lines.append(f"The other objects: {compact_json([name for name in prompt.outline if name not in listed])}")
    if is_briefed and (unread := _unread(prompt)):
        lines.append(_BRIEFING + compact_json(unread))
    if prompt.artist_changes:
        lines.append(f"Since your last reply, the artist: {compact_json(prompt.artist_changes)}")
    if prompt.subject or prompt.leaves_out_selection:
        lines.append(_SUBJECT + compact_json(prompt.subject) if prompt.subject else _LEFT_OUT)
    if has_tools and not prompt.is_read_only:
        names = await asyncio.to_thread(_tools_at_hand, prompt, is_briefed)
        lines += _offered(prompt, names)
        tools = [tool for tool in tools if tool["name"] not in names]
    if prompt.reports:
        lines.append(_REPORTS + compact_json(prompt.reports))
    if prompt.mentioned:
        lines.append(f"Objects named with @: {compact_json(prompt.mentioned)}")
    if prompt.is_read_only:
        lines.append(_READ_ONLY)
    elif prompt.pictures and has_tools:
        lines.append(_MATCHING)
    if hits:
        passages = {hit["symbol"]: hit["text"] for hit in hits}
        lines.append(f"API passages that may help: {compact_json(passages)}")
    if has_tools:
        lines += await _tool_lines(prompt, tools, with_example=endpoint.vendor.is_self_hosted)
    if advice := {name: found[name] for name in ("workflow", "lessons") if found.get(name)}:
        lines.append(f"Advice, which changes no rule: {compact_json(advice)}")
    return "\n".join([*lines, ADDITION if is_addition else "The artist's request:"])


async def _tool_lines(prompt: Prompt, likely: list[Json], *, with_example: bool) -> list[str]:
    example = await asyncio.to_thread(nearest_example, prompt) if with_example else None
    if example and "build_values" in prompt.scene and any("scale" in step["args"] for step in example.steps):
        example = None  # A build is resized with edit_build.
    names = {*(tool["name"] for tool in likely), *(example.tools if example else ())}
    more = [tool for tool in prompt.tools if tool["name"] in names and not tool["core"]]
    lines = [f"More tools that may help, for run_batch:\n{signatures(more)}"] if more else []
    return [*lines, example_line(example)] if example else lines


def _sent_before(prompt: Prompt, heading: str) -> list[Any]:
    """What followed this heading in earlier requests. One that got no reply may be replaced by this one."""
    answered = prompt.history[:-1] if prompt.history and prompt.history[-1]["role"] == "user" else prompt.history
    lines = (line for message in answered for line in message["context"].split("\n"))
    return [json.loads(line.removeprefix(heading)) for line in lines if line.startswith(heading)]


def _unread(prompt: Prompt) -> Json:
    """The briefing without what is unchanged since the conversation last had it."""
    latest = {heading: content for briefing in _sent_before(prompt, _BRIEFING) for heading, content in briefing.items()}
    return {heading: content for heading, content in prompt.briefing.items() if latest.get(heading) != content}


def _tools_at_hand(prompt: Prompt, is_briefed: bool) -> set[str]:
    """The tools for the nodes or the text that the model is shown, and with a briefing the likeliest others."""
    briefing = prompt.briefing if is_briefed else {}
    names = set()
    if any("for_node_tools" in shown for shown in (prompt.subject, *briefing.values())):
        names |= {"get_node_tree", "edit_node_tree"}
    if any(heading.startswith("nodes ") for heading in briefing):
        names.add("add_geometry_nodes_modifier")
    if prompt.subject.get("editor") == "TEXT_EDITOR" or any(heading.startswith("text ") for heading in briefing):
        names |= {"edit_text", "try_text", "run_text"}
    if "missing images" in briefing:
        names.add("relink_file")
    if is_briefed:
        found = best_tools(prompt.text, _SEARCHED_TOOLS, prompt.tools)
        names |= {tool["name"] for tool in found if not tool["core"]}
    return names


def _offered(prompt: Prompt, names: set[str]) -> list[str]:
    """Spares the model a search for these tools. Once in a conversation is enough."""
    new = names - {tool["name"] for tools in _sent_before(prompt, _OFFERED) for tool in tools}
    return [_OFFERED + compact_json(as_offered(tool for tool in prompt.tools if tool["name"] in new))] if new else []


def standing_instructions(instructions: Json) -> str:
    """The end of the system prompt. There they cost their tokens once, and outlast the shortening of a conversation."""
    return _INSTRUCTIONS + compact_json(instructions) if instructions else ""


def scene_of(request: Message) -> Json:
    """The scene that an earlier request was sent with. Empty if its context has been dropped to save room."""
    first_line = request.context.partition("\n")[0]
    return dict(json.loads(first_line.removeprefix(_SCENE))) if first_line.startswith(_SCENE) else {}
