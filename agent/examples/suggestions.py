"""The worked example that suits a request, as text for a small model, which does best by copying one."""

from ...core.report import compact_json
from ...core.wire import Prompt
from .filling import LAST_MADE
from .library import library
from .reading import Referents, readings

_MIN_SIMILARITY = 0.45
_MAX_COMPARED_CHARACTERS = 2_000


def examples_for(prompt: Prompt) -> list[str]:
    """Returns a line with the steps of the nearest example, or nothing."""
    text = prompt.text[:_MAX_COMPARED_CHARACTERS]
    for similarity, example in library().ranked(readings(text, Referents.of_prompt(prompt))[0]):
        if example.steps and similarity > _MIN_SIMILARITY:
            steps = compact_json(example.steps)
            legend = (
                f', where "{LAST_MADE}" stands for the name of what was just made' if f'"{LAST_MADE}"' in steps else ""
            )
            return [f"Steps for another request, {compact_json(example.reading.text)}{legend}: {steps}"]
    return []
