"""One imagined state of Blender, which is made up as a draw function asks about it."""

from collections.abc import Mapping
from typing import Any

from .editors import Editor

# A question, such as "Light.type", with its possible answers. The first answer is the usual one.
Options = Mapping[str, tuple[Any, ...]]
STATE, ENGINE = "state", "engine"
_MAX_QUESTIONS = 5_000


class Endless(BaseException):
    """Ends a loop that only real data would end. A draw function's `except Exception` does not catch it."""


class Situation:
    def __init__(self, editor: Editor, allowed: Options, chosen: Mapping[str, Any]) -> None:
        self.editor, self.chosen, self._allowed = editor, chosen, allowed
        self.asked: dict[str, tuple[Any, ...]] = {}
        # Which of the state's two parts were asked for. States that agree in those are drawn alike.
        self.state_parts: set[int] = set()
        self._questions = 0

    def count(self) -> None:
        self._questions += 1
        if self._questions > _MAX_QUESTIONS:
            raise Endless

    def answer(self, question: str, options: tuple[Any, ...] = ()) -> Any:
        options = self.asked[question] = self._allowed.get(question, options)
        return self.chosen.get(question, options[0])

    def _state(self, part: int) -> str:
        self.state_parts.add(part)
        return str(self.answer(STATE)[part])

    @property
    def object_type(self) -> str:
        return self._state(0)

    @property
    def mode(self) -> str:
        return self._state(1)
