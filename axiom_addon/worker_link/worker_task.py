"""Long work that a tool leaves to the worker. agent/errands.py lists the kinds."""

from typing import Any
from weakref import WeakValueDictionary

from ...core.errors import AxiomError
from ...core.report import Json
from ..execution.pending import Pending, Progress
from .connection import worker

_POLL_SECONDS = 0.05
_under_way: "WeakValueDictionary[int, WorkerTask]" = WeakValueDictionary()


class WorkerTask(Pending):
    def __init__(self, errand: str, **details: Any) -> None:
        self._answer: Json = {}
        self.latest: Progress | None = None
        self._number = worker.ask_later("errand", self._answer.update, errand=errand, **details)
        _under_way[self._number] = self

    def is_done(self) -> bool:
        worker.poll()
        return bool(self._answer)

    def result(self) -> Any:
        try:
            while not self._answer:
                worker.poll(_POLL_SECONDS)
        finally:
            self.cancel()
        if "error" in self._answer:
            raise AxiomError(self._answer["error"])
        return self._answer["value"]

    def cancel(self) -> None:
        worker.withdraw(self._number)
        self._answer = self._answer or {"error": "It was cancelled."}

    def progress(self) -> Progress | None:
        return self.latest


def _note_progress(message: Json) -> None:
    if errand := _under_way.get(message["id"]):
        errand.latest = tuple(message["progress"])


worker.handlers["errand"] = _note_progress
