"""What a task is. Its judge queries the scene or pixels, and takes a model's word only as a question's answer."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import bpy

from ..inspection.space import evaluate

Group = Literal["one_step", "several_steps", "question"]


class Wrong(Exception):
    """A judge's reason."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Wrong(otherwise)


@dataclass(frozen=True)
class Outcome:
    # All that the model said.
    answer: str
    # An empty folder of this run's own, which a wording names as {folder}.
    folder: Path


Judge = Callable[[Outcome], None]


@dataclass(frozen=True)
class Task:
    judge: Judge
    group: Group
    domain: str
    language: str
    # Changes the factory scene into the one that the task starts from.
    setup: Callable[[Path], None] | None
    may_delete: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.judge.__name__

    def prepare(self, folder: Path) -> dict[int, str]:
        """Returns the objects that must survive."""
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        if self.setup:
            self.setup(folder)
        evaluate()
        return {item.session_uid: item.name for item in bpy.data.objects if item.name not in self.may_delete}

    def fault(self, outcome: Outcome) -> str:
        """Why the result is wrong, or nothing if it is right. It may change the scene."""
        evaluate()
        try:
            self.judge(outcome)
        except Wrong as wrong:
            return str(wrong)
        return ""


_tasks: dict[str, Task] = {}


def task(
    group: Group,
    domain: str,
    *,
    language: str = "en",
    setup: Callable[[Path], None] | None = None,
    may_delete: tuple[str, ...] = (),
) -> Callable[[Judge], Judge]:
    """The judge's name is the task's, and the key of its wordings in data/eval_wordings.toml."""

    def register(judge: Judge) -> Judge:
        _tasks[judge.__name__] = Task(judge, group, domain, language, setup, may_delete)
        return judge

    return register


def all_tasks() -> dict[str, Task]:
    package = importlib.import_module(".tasks", __package__)
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return _tasks
