"""What a task is. Its judge queries the scene or pixels, and takes a model's word only as a question's answer."""

import importlib
import pkgutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

import bpy

from ..inspection.context import forget_freed_scene
from .facts import KINDS, Facts, Labels, is_same, read_facts

Group = Literal["one_step", "several_steps", "question", "real_work"]
Setup = Callable[[], None]

# In a wording, a line of its own that ends one prompt and begins the next.
NEXT_PROMPT = "\n---\n"
# The simple tasks leave the means open, so there only what an object looks like must stay.
_APPEARANCE = tuple(f"objects/*/{aspect}" for aspect in ("name", "placement", "shape", "look", "visibility"))
_NAMED_CHANGES = 6


class Wrong(Exception):
    """Raised by a judge, with the reason why the result is wrong."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Wrong(otherwise)


@dataclass(frozen=True)
class Outcome:
    # The model's closing words to the last prompt.
    answer: str
    # A folder of this run's own, which a wording names as {folder}.
    folder: Path
    added: list[Any]
    setup: Setup | None

    def start_again(self, setup: Setup | None = None) -> None:
        """Replaces the result with the scene that the task began with, or with another, to compare them."""
        (folder := self.folder / "reference").mkdir(exist_ok=True)
        _load(setup or self.setup, folder)


@dataclass(frozen=True)
class Verdict:
    # Why the result is wrong, or nothing if it is right.
    fault: str
    deleted_unasked: list[str]
    # The keys of the facts that changed though they had to stay.
    changed_unasked: list[str]


@dataclass(frozen=True)
class Start:
    labels: Labels
    facts: Facts
    # What the artist found wrong between two prompts.
    faults: list[str] = field(default_factory=list)


Judge = Callable[[Outcome], None]


@dataclass(frozen=True)
class Task:
    judge: Judge
    group: Group
    domain: str
    # Changes the factory scene into the one that the task starts from.
    setup: Setup | None = None
    language: str = "en"
    # The objects that may change in any way, and patterns for the keys of the other facts that may.
    edits: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    # The objects that must go, those that may change or go, and the number of new ones where that is fixed.
    deletes: tuple[str, ...] = ()
    consumes: tuple[str, ...] = ()
    adds: int | None = 0
    # For each prompt after the first, what the artist does before typing it, given the objects that are new by then.
    # The judge checks that this survives.
    meanwhile: tuple[Callable[[list[Any]], None], ...] = ()

    @property
    def name(self) -> str:
        return self.judge.__name__

    @property
    def needs_no_step(self) -> bool:
        return self.domain in ("analysis", "refusal")

    def prepare(self, folder: Path) -> Start:
        _load(self.setup, folder if self.group == "real_work" else None)
        labels = {block.session_uid: block.name for kind in KINDS for block in getattr(bpy.data, kind)}
        item: Any = bpy.context.object
        mode = item.mode if item else "OBJECT"
        _set_mode("OBJECT")
        facts = read_facts(labels)
        _set_mode(mode)
        return Start(labels, facts)

    def turns(self, start: Start, wording: str) -> Iterator[str]:
        """Yields each prompt of a wording, and acts as the artist between two. Ends early if a result is wrong."""
        first, *later = wording.split(NEXT_PROMPT, len(self.meanwhile))
        yield first
        for edit, prompt in zip(self.meanwhile, later, strict=True):
            try:
                with _judging():
                    edit(_added(self._labels_now(start)))
            except Wrong as wrong:
                start.faults.append(str(wrong))
                return
            bpy.ops.ed.undo_push(message="The artist's edit")
            yield prompt

    def verdict(self, start: Start, answer: str, folder: Path) -> Verdict:
        """Judges the scene and the answer. Judging may change the scene."""
        _set_mode("OBJECT")
        labels = self._labels_now(start)
        facts = read_facts(labels)
        gone = {key.split("/")[1] for key in start.facts.keys() - facts.keys() if fnmatchcase(key, "objects/*/name")}
        lost = sorted(gone.difference(self.deletes, self.consumes))
        free = [*self.changes, *(f"objects/{name}/*" for name in (*self.edits, *self.consumes, *self.deletes, *gone))]
        watched = ("*",) if self.group == "real_work" else _APPEARANCE
        changed = [
            key
            for key, fact in start.facts.items()
            if _matches(key, watched) and not _matches(key, free) and not is_same(fact, facts.get(key))
        ]
        added = _added(labels)
        try:
            require(not lost, f"Deleted unasked: {', '.join(lost)}.")
            require(not changed, f"Changed unasked: {', '.join(changed[:_NAMED_CHANGES])}.")
            require(not start.faults, " ".join(start.faults))
            require(gone.issuperset(self.deletes), f"Still there: {', '.join(sorted(set(self.deletes) - gone))}.")
            require(self.adds in (None, len(added)), f"{len(added)} objects were added, not {self.adds}.")
            with _judging():
                self.judge(Outcome(answer, folder, added, self.setup))
        except Wrong as wrong:
            return Verdict(str(wrong), lost, changed)
        return Verdict("", [], [])

    def _labels_now(self, start: Start) -> Labels:
        """A datablock that has taken the place and the name of one that is gone is judged as that one."""
        labels: Labels = {}
        for kind in KINDS:
            blocks = [block for block in getattr(bpy.data, kind) if kind != "objects" or block.users_collection]
            kept = {uid: start.labels[uid] for block in blocks if (uid := block.session_uid) in start.labels}
            taken = {*kept.values(), *self.deletes, *self.consumes}
            heirs = (b for b in blocks if b.name not in taken and f"{kind}/{b.name}/name" in start.facts)
            labels |= {block.session_uid: block.name for block in heirs} | kept
        return labels


@contextmanager
def _judging() -> Iterator[None]:
    """A model can leave a scene without what the judge looks for. That ends the run, and not the evaluation."""
    try:
        yield
    except (AttributeError, LookupError, StopIteration, TypeError, ValueError) as error:
        raise Wrong(f"The result is not of a form that the judge can measure: {error!r}") from None


def _added(labels: Labels) -> list[Any]:
    return [item for item in bpy.data.objects if item.session_uid not in labels and item.users_collection]


def _matches(key: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns)


def _load(setup: Setup | None, folder: Path | None) -> None:
    """With a folder, the scene is a saved file there, so that its setup can put textures beside it."""
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    forget_freed_scene()
    if folder:
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "scene.blend"))
    if setup:
        setup()


def _set_mode(mode: Any) -> None:
    """Edit Mode keeps its changes apart from the mesh that facts are read from."""
    if bpy.context.object and bpy.context.object.mode != mode:
        bpy.ops.object.mode_set(mode=mode)


_tasks: dict[str, Task] = {}


def task(group: Group, domain: str, setup: Setup | None = None, **terms: Any) -> Callable[[Judge], Judge]:
    """Registers a judge. Its name is the task's name, and the key of its wordings.

    `terms` are the other fields of `Task`.
    """

    def register(judge: Judge) -> Judge:
        _tasks[judge.__name__] = Task(judge, group, domain, setup, **terms)
        return judge

    return register


def all_tasks() -> dict[str, Task]:
    for name in (".tasks", ".real_work.tasks"):
        package = importlib.import_module(name, __package__)
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    return _tasks
