"""The tools and worked examples that suit a request, as text for a small model, which seldom searches for them."""

import json

from ...core.wire import Prompt
from ...rst_search.tools import best_tools
from ..signatures import signatures
from .filling import LAST_MADE
from .library import library
from .reading import Referents, readings

_MAX_TOOLS = 3
_MAX_EXAMPLES = 2
_MIN_SIMILARITY = 0.45
_MAX_COMPARED_CHARACTERS = 2_000


def suggestions_for(prompt: Prompt) -> list[str]:
    """Returns up to two paragraphs: tools beyond the core set, and the steps of the nearest examples."""
    text = prompt.text[:_MAX_COMPARED_CHARACTERS]
    ranked = library().ranked(readings(text, Referents.of_prompt(prompt))[0])
    near = [example for similarity, example in ranked if example.steps and similarity > _MIN_SIMILARITY][:_MAX_EXAMPLES]
    used = {tool for example in near for tool in example.tools}
    others = [tool for tool in prompt.tools if not tool["core"]]
    found = best_tools(text, _MAX_TOOLS, others)
    paragraphs = []
    if tools := [tool for tool in others if tool["name"] in used or tool in found]:
        paragraphs.append(f"More tools that may help, for run_batch:\n{signatures(tools)}")
    if near:
        steps = json.dumps({example.reading.text: example.steps for example in near}, ensure_ascii=False)
        paragraphs.append(
            f'Steps for other requests, where "{LAST_MADE}" stands for the real name of what was just made: {steps}'
        )
    return paragraphs
