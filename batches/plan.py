"""Which files a batch covers, what it runs on each, and where the results go."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from ..core.errors import AxiomError
from ..core.markdown import unfenced
from ..core.report import Json
from ..safety.intent import only_reads
from ..safety.limits import parse_script
from ..storage.buttons import load_buttons

MAX_FILES = 10_000
# What is looked at while folders are searched, so that the root of a disk is refused and not walked.
MAX_ENTRIES = 500_000
# It also marks an output folder, which a later search leaves out.
REPORT_NAME = "axiom-batch.json"
DEFAULT_OUTPUT = "Axiom copies"


@dataclass(frozen=True)
class Work:
    """One of a script, the fields of a kept button, and the target of a delivery check."""

    code: str = ""
    button: Json | None = None
    check: str = ""
    # For a check, or a script that plainly changes nothing. No file is written.
    only_reads: bool = False


def work_for(code: str | None, button_name: str | None, check: str | None) -> Work:
    if sum(given is not None for given in (code, button_name, check)) != 1:
        raise AxiomError("Give exactly one of code, action and check.")
    if check:
        return Work(check=check, only_reads=True)
    if button_name is not None:
        buttons = {button.name: button for button in load_buttons()[0].values()}
        if button_name not in buttons:
            known = ", ".join(map(repr, buttons)) or "none"
            raise AxiomError(f"There is no kept button {button_name[:100]!r}. The kept buttons: {known}.")
        return Work(button=asdict(buttons[button_name]))
    if not (code := unfenced(code or "")).strip():
        raise AxiomError("The script is empty.")
    return Work(code, only_reads=only_reads(parse_script(code)))


@dataclass(frozen=True)
class Plan:
    files: list[Path]
    work: Work
    # None for work that is done in place, or that only reads.
    output: Path | None
    # Seconds for the work on each file, apart from opening and saving it.
    timeout: float
    # Whether to do the files that this same work has done before.
    again: bool = False

    @cached_property
    def root(self) -> Path:
        return common_folder(self.files)

    @property
    def is_in_place(self) -> bool:
        return not (self.output or self.work.only_reads)

    @cached_property
    def digest(self) -> str:
        content = [asdict(self.work), str(self.output)]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    def target_of(self, file: Path) -> Path:
        return self.output / file.relative_to(self.root) if self.output else file


def common_folder(files: list[Path]) -> Path:
    try:
        return Path(os.path.commonpath([file.parent for file in files]))
    except ValueError:
        raise AxiomError("These files are on different drives. Run the files of each drive by themselves.") from None


def find_files(paths: list[Path], output: Path | None) -> list[Path]:
    """The named files, and the .blend files in and under the named folders, each once."""
    found: dict[Path, None] = {}
    for path in paths:
        if not path.exists():
            raise AxiomError(f"There is no file or folder {path}.")
        if not (path.is_dir() or _is_blend(path.name)):
            raise AxiomError(f"{path} is neither a folder nor a .blend file.")
        for file in _files_under(path, output) if path.is_dir() else [path]:
            found[file] = None
            if len(found) > MAX_FILES:
                raise AxiomError(f"That is more than {MAX_FILES:,} files. Name fewer folders at a time.")
    if not found:
        raise AxiomError(f"There is no .blend file in {', '.join(map(str, paths[:3]))}.")
    return list(found)


def _is_blend(name: str) -> bool:
    return name.lower().endswith(".blend")


def _files_under(folder: Path, output: Path | None) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise AxiomError(f"Cannot read the folder {error.filename}: {error.strerror}.")

    entries = 0
    for place, folders, names in os.walk(folder, onerror=refuse):
        if (entries := entries + len(folders) + len(names)) > MAX_ENTRIES:
            raise AxiomError(f"{folder} holds more than {MAX_ENTRIES:,} files and folders. Name a smaller one.")
        inner = (Path(place, name) for name in sorted(folders) if not name.startswith("."))
        folders[:] = [path.name for path in inner if path != output and not os.path.exists(path / REPORT_NAME)]
        files = (Path(place, name) for name in sorted(names) if _is_blend(name) and not name.startswith("."))
        # A link may lead out of the folder that the user named, and its file's relative paths start elsewhere.
        yield from (file for file in files if not file.is_symlink())


def make_plan(
    paths: list[Path], work: Work, output: Path | None, timeout: float, *, in_place: bool, again: bool
) -> Plan:
    """The paths are resolved already."""
    if in_place and output:
        raise AxiomError("Choose between an output folder and working in place.")
    files = find_files(paths, output)
    if in_place or work.only_reads:
        return Plan(files, work, None, timeout, again)
    plan = Plan(files, work, output or common_folder(files) / DEFAULT_OUTPUT, timeout, again)
    if replaced := set(files).intersection(map(plan.target_of, files)):
        raise AxiomError(f"A copy would replace {min(replaced)}. Choose another output folder, or work in place.")
    return plan
