"""The places outside a project that its stages may use.

They are agreed to when a stage is added, and noted on this computer. In the plan, a stranger could grant their own.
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
