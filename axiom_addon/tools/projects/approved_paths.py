"""The paths outside a project that its stages may use.

The user approves them when a stage is added. They are stored in Axiom's home folder and not in the plan, where the
author of a shared project could grant themselves any path.
"""

import hashlib
from pathlib import Path

from ....core.home import home
from ....storage.project import FORMAT_VERSION, Project
from ....storage.records import read_record, write_record


def _file_of(project: Project) -> Path:
    return home() / "projects" / f"{hashlib.sha256(ascii(project.id).encode()).hexdigest()[:32]}.json"


def granted(project: Project) -> tuple[Path, ...]:
    path = _file_of(project)
    return tuple(map(Path, read_record(path, FORMAT_VERSION, {"paths": [str]})["paths"])) if path.exists() else ()


def grant(project: Project, paths: set[Path]) -> None:
    if paths:
        write_record(_file_of(project), FORMAT_VERSION, {"paths": sorted(map(str, {*granted(project), *paths}))})
