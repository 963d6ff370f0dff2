"""Finding a project, and locking it while a tool works on it."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from ....core.errors import AxiomError
from ....core.home import write_atomically
from ....storage.project import PLAN_FILE, Project
from ....storage.records import file_in, locked
from ...execution.call import current_call
from ...execution.request import Request
from ...inspection.project_mark import Mark

ProjectDir = Annotated[str | None, "default: the project that the scene belongs to"]

# The request that holds each project's lock. Its stages may use the project too, and other requests may not.
_holders: dict[Path, Request] = {}
_open: dict[Path, Project] = {}


def scene_project_folder() -> Path | None:
    project = mark.find_project() if (mark := Mark.of_scene()) else None
    return project.folder if project else None


def permitted_folder(given: str, *, writing: bool) -> Path:
    """Puts a project's folder through the path policy, by way of the path of its plan file."""
    plan = given if Path(given).name == PLAN_FILE else f"{given.rstrip('/') or '.'}/{PLAN_FILE}"
    try:
        return current_call().permitted_path(plan, writing=writing).parent
    except (OSError, RuntimeError) as error:
        raise AxiomError(f"Cannot use {given[:200]}: {getattr(error, 'strerror', error)}.") from None


def project_folder(given: str | None) -> Path:
    """The given folder, or else that of the scene's own project, which needs no approval."""
    call, own = current_call(), scene_project_folder()
    if given is not None:
        with call.request.allowing_paths(*filter(None, [own])):
            return permitted_folder(given, writing=False)
    if not own:
        raise AxiomError("This scene belongs to no project that can be found. Give project_dir.")
    return own


@contextmanager
def holding_lock(folder: Path) -> Iterator[None]:
    """Holds the project's lock. The request that has the lock may enter again."""
    request = current_call().request
    if _holders.get(folder) is request:
        yield
        return
    with locked(folder):
        _holders[folder] = request
        try:
            yield
        finally:
            del _holders[folder]
            _open.pop(folder, None)


@contextmanager
def held_project(given: str | None) -> Iterator[Project]:
    if not ((folder := project_folder(given)) / PLAN_FILE).exists():
        Project.read(folder)  # Raises "no project" before a lock file is left in the folder.
    with holding_lock(folder):
        if folder not in _open:
            _open[folder] = Project.read(folder)
        yield _open[folder]


def keep_for_rollback(folder: Path, *names: str) -> None:
    """Has these files restored, in reverse order, if the current step is rolled back."""
    call = current_call()
    if not call.baseline:  # The call has taken no snapshot, so it cannot be rolled back.
        return
    for name in names:
        path = file_in(folder, name)
        call.on_failure.append(functools.partial(_put_back, path, path.read_bytes() if path.exists() else None))


def _put_back(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, content)
