"""The worked example that suits a request, as text for a small model, which does best by copying one."""

from ...core.report import compact_json
from ...core.wire import Prompt
from .filling import LAST_MADE
from .library import Example, library
from .reading import Referents, readings

_MIN_SIMILARITY = 0.45
_MAX_COMPARED_CHARACTERS = 2_000


def nearest_example(prompt: Prompt) -> Example | None:
    ranked = library().ranked(readings(prompt.text[:_MAX_COMPARED_CHARACTERS], Referents.of_prompt(prompt))[0])
    return next((example for similarity, example in ranked if example.steps and similarity > _MIN_SIMILARITY), None)


def example_line(example: Example) -> str:
    steps = compact_json(example.steps)
    legend = f', where "{LAST_MADE}" stands for the name of what was just made' if f'"{LAST_MADE}"' in steps else ""
    return f"Steps for another request, {compact_json(example.reading.text)}{legend}: {steps}"
