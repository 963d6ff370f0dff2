"""Choosing the files that a render writes, and getting the user's approval for them."""

import itertools
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ....core.errors import AxiomError
from ....safety.approval import Approval, NeedsApproval
from ...execution.call import current_call
from ...jobs.rendering.final import CONTAINERS, SUFFIXES, output_format
from ..common.paths import resolve_output_path

_ALL_SUFFIXES = SUFFIXES | {name: (suffix,) for name, suffix in CONTAINERS.items()}
_DEFAULT_FOLDER = "//renders/"
_MAX_NAME_BYTES = 255


def find_destinations(
    given: str | None, frames: list[int], render: Any, busy: Collection[Path], wanted_format: str = ""
) -> tuple[str, list[Path]]:
    """Returns the file format, and a path for each frame or one for a video.

    If `given` is a folder, the files get a name that is not yet in use. `busy` are the files of running renders.
    """
    given = (given or "").strip() or _DEFAULT_FOLDER
    try:
        is_folder = given.endswith(("/", os.sep)) or resolve_output_path(given).is_dir()
        ending = "" if is_folder else Path(given).suffix
        file_format = _format(ending, wanted_format or output_format(render), is_still=len(frames) == 1)
        if wanted_format not in ("", file_format):
            raise AxiomError(f"output_path must end in {SUFFIXES[wanted_format][0]}, not in {ending}.")
        suffix = _ALL_SUFFIXES[file_format][0]
        if is_folder:
            stems = (f"render-{number}" if number > 1 else "render" for number in itertools.count(1))
            options = (_file_names(os.path.join(given, stem + suffix), frames, file_format) for stem in stems)
            names = next(names for names in options if not any(_is_taken(name, busy) for name in names))
        else:
            names = _file_names(given if Path(given).suffix else given + suffix, frames, file_format)
        targets = [resolve_output_path(name) for name in names]
        _check_writable(targets, busy)
        _ask_once(names)
    except (OSError, RuntimeError) as error:  # A name that is too long, a loop of links, an unknown ~user.
        raise AxiomError(f"Cannot write {given[:200]}: {getattr(error, 'strerror', error)}.") from None
    return file_format, targets


def _format(suffix: str, current: str, *, is_still: bool) -> str:
    if not suffix:
        return current if current in (SUFFIXES if is_still else _ALL_SUFFIXES) else "PNG"
    if not (fitting := [name for name, suffixes in _ALL_SUFFIXES.items() if suffix.lower() in suffixes]):
        known = ", ".join(dict.fromkeys(suffixes[0] for suffixes in _ALL_SUFFIXES.values()))
        raise AxiomError(f"A render cannot be saved as {suffix[:20]}. End output_path in one of {known}.")
    if is_still and fitting[0] in CONTAINERS:
        raise AxiomError(f"A {suffix} video needs several frames. Give animation=true, or frame_start and frame_end.")
    return current if current in fitting else fitting[0]


def _file_names(given: str, frames: list[int], file_format: str) -> list[str]:
    """The name of each file to write. As in Blender, a run of # in the name is replaced by the frame's number."""
    name = Path(given).name
    folder = given[: given.rindex(name)]
    if file_format in CONTAINERS or (len(frames) == 1 and "#" not in name):
        return [given]
    if "#" not in name:
        name = f"{Path(name).stem}_####{Path(name).suffix}"
    *before, digits, after = re.split(r"(#+)", name)
    return [f"{folder}{''.join(before)}{frame:0{len(digits)}d}{after}" for frame in frames]


def _is_taken(name: str, busy: Collection[Path]) -> bool:
    return (path := resolve_output_path(name)) in busy or path.exists()


def _check_writable(targets: list[Path], busy: Collection[Path]) -> None:
    """Refuses paths that cannot be written, since finding that out after the render would lose the render."""
    for target in targets:
        if target in busy:
            raise AxiomError(f"Another render is writing {target}. Wait for it, cancel it, or give another path.")
        if len(os.fsencode(target.name)) > _MAX_NAME_BYTES:
            raise AxiomError("The name in output_path is too long for a file.")
        if target.exists() and not target.is_file():
            raise AxiomError(f"{target} is not an ordinary file. Give another output_path.")
    for folder in {target.parent for target in targets}:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            raise AxiomError(f"Cannot write in {folder}: {existing} is read-only, or is not a folder.")


def _ask_once(names: list[str]) -> None:
    """Puts every file through the path policy, and asks the user once for all the frames."""
    call = current_call()
    needed: dict[str, list[str]] = {}
    for name in names:
        try:
            call.permitted_path(name, writing=True)
        except NeedsApproval as need:
            needed.setdefault(need.approval.question, []).append(need.approval.detail)
    for question, paths in needed.items():
        several = question.replace("this file", f"these {len(paths):,} files")
        call.require(Approval(several if len(paths) > 1 else question, "\n".join(paths)))
