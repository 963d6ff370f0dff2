"""What a task is. Its judge queries the scene or pixels, and takes a model's word only as a question's answer."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import bpy

from ..inspection.context import forget_freed_scene
from ..inspection.meshes import face_count
from ..inspection.shading import describe_material
from ..inspection.space import evaluate, rounded

Group = Literal["one_step", "several_steps", "question"]


class Wrong(Exception):
    """Raised by a judge, with the reason why the result is wrong."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Wrong(otherwise)


@dataclass(frozen=True)
class Outcome:
    # All that the model said.
    answer: str
    # An empty folder of this run's own, which a wording names as {folder}.
    folder: Path
    added: list[Any]


@dataclass(frozen=True)
class Verdict:
    # Why the result is wrong, or nothing if it is right.
    fault: str
    deleted_unasked: list[str]


Judge = Callable[[Outcome], None]
# By session_uid, which a new name does not change: each object's name, and how it stands and looks.
Start = dict[int, tuple[str, Any]]


@dataclass(frozen=True)
class Task:
    judge: Judge
    group: Group
    domain: str
    language: str
    # Changes the factory scene into the one that the task starts from.
    setup: Callable[[], None] | None
    # The objects that may change or go, and the number of new ones where that is fixed.
    edits: tuple[str, ...]
    deletes: tuple[str, ...]
    adds: int | None

    @property
    def name(self) -> str:
        return self.judge.__name__

    def prepare(self) -> Start:
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        forget_freed_scene()
        if self.setup:
            self.setup()
        evaluate()
        return {item.session_uid: (item.name, _state(item)) for item in _objects()}

    def verdict(self, start: Start, answer: str, folder: Path) -> Verdict:
        """Judges the scene and the answer. Judging may change the scene."""
        evaluate()
        now = {item.session_uid: item for item in _objects()}
        lost = [name for uid, (name, _) in start.items() if uid not in now and name not in self.deletes]
        added = [item for uid, item in now.items() if uid not in start]
        try:
            require(not lost, f"Deleted unasked: {', '.join(lost)}.")
            for uid, (name, state) in start.items():
                if name in self.deletes:
                    require(uid not in now, f"{name} is still there.")
                elif name not in self.edits:
                    require((now[uid].name, _state(now[uid])) == (name, state), f"{name} was changed unasked.")
            require(self.adds in (None, len(added)), f"{len(added)} objects were added, not {self.adds}.")
            self.judge(Outcome(answer, folder, added))
        except Wrong as wrong:
            return Verdict(str(wrong), lost)
        return Verdict("", [])


def _objects() -> list[Any]:
    scene: Any = bpy.context.scene
    return list(scene.objects)


def _state(item: Any) -> Any:
    colors = [describe_material(slot.material)["rendered_color"] for slot in item.material_slots if slot.material]
    return [rounded(row) for row in item.matrix_world], colors, face_count(item), item.hide_render


_tasks: dict[str, Task] = {}


def task(
    group: Group,
    domain: str,
    setup: Callable[[], None] | None = None,
    *,
    language: str = "en",
    edits: tuple[str, ...] = (),
    deletes: tuple[str, ...] = (),
    adds: int | None = 0,
) -> Callable[[Judge], Judge]:
    """Registers a judge. Its name is the task's name, and the key of its wordings in data/eval_wordings.toml."""

    def register(judge: Judge) -> Judge:
        _tasks[judge.__name__] = Task(judge, group, domain, language, setup, edits, deletes, adds)
        return judge

    return register


def all_tasks() -> dict[str, Task]:
    package = importlib.import_module(".tasks", __package__)
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return _tasks
