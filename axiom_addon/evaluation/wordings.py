"""The requests that are sent for each task, and the choice of tasks by their labels."""

import tomllib
from pathlib import Path

from ...core.errors import AxiomError, nearest
from ...core.home import PACKAGE_ROOT
from .task import NEXT_PROMPT, Task, all_tasks

_MAX_BYTES = 2**22


def own_wordings() -> dict[str, list[str]]:
    simple, real_work = (PACKAGE_ROOT / "data" / name for name in ("eval_wordings.toml", "eval_real_work.toml"))
    return read_wordings(simple) | read_wordings(real_work)


def read_wordings(path: Path) -> dict[str, list[str]]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise AxiomError(f"{path} is larger than {_MAX_BYTES >> 20} MiB.")
        wordings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise AxiomError(f"{path} is not TOML in UTF-8: {error}") from None
    for name, texts in wordings.items():
        if name not in all_tasks():
            raise AxiomError(f"{path} names no task with {name!r}. `axiom eval --list` shows them.")
        if not (texts and isinstance(texts, list) and all(isinstance(text, str) and text.strip() for text in texts)):
            raise AxiomError(f"In {path}, {name} must be a list of requests.")
        if (later := len(all_tasks()[name].meanwhile)) and any(text.count(NEXT_PROMPT) != later for text in texts):
            raise AxiomError(
                f"In {path}, each wording of {name} must be {later + 1} prompts, with a line of --- between."
            )
    if not wordings:
        raise AxiomError(f"{path} holds no wordings.")
    return wordings


def chosen_tasks(labels: list[str], wordings: dict[str, list[str]]) -> list[Task]:
    """A label is a task's name, group, domain or language. With none, all that have wordings."""
    tasks = {name: all_tasks()[name] for name in wordings}
    labelled = {name: {name, task.group, task.domain, task.language} for name, task in tasks.items()}
    known = set().union(*labelled.values())
    for label in labels:
        if label not in known:
            similar = ", ".join(nearest(label, known, 3)) or "none"
            raise AxiomError(f"No task is called {label!r}. The nearest: {similar}. --list shows them all.")
    return [task for name, task in tasks.items() if not labels or labelled[name] & set(labels)]
