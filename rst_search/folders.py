"""Lists the files in the user's and their team's folders, which may be huge, on a slow network share, or missing."""

import itertools
import os
import re
import stat
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

MAX_FILES = 10_000
MAX_FILE_BYTES = 1_000_000
PATIENCE_SECONDS = 2.0
_MAX_FOLDERS = 20_000


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    modified_ns: int

    def read(self) -> str:
        return self.path.read_text(encoding="utf-8-sig", errors="replace")


@dataclass
class FolderListing:
    folder: Path
    files: list[File] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_reachable: bool = True


def expanded(given: str) -> Path:
    return Path(os.path.expandvars(given.strip())).expanduser()


# Listings in progress. A network share that hangs then blocks only one thread, however often it is asked for.
_unfinished: dict[tuple[Path, str], Future[FolderListing]] = {}


def _unreachable(folder: Path, warning: str) -> FolderListing:
    return FolderListing(folder, warnings=[warning], is_reachable=False)


def list_folder(given: str, suffix: str) -> FolderListing:
    folder = expanded(given)
    if unset := re.search(r"\$\{(\w+)\}", str(folder)):
        return _unreachable(folder, f"{given} is left out, because {unset[1]} is not set.")
    is_new = (key := (folder, suffix)) not in _unfinished
    listing = _unfinished.setdefault(key, Future())
    if is_new:
        threading.Thread(target=lambda: listing.set_result(_walk(folder, suffix)), daemon=True).start()
    try:
        found = listing.result(PATIENCE_SECONDS if is_new else 0.01)
    except TimeoutError:
        return _unreachable(folder, f"{folder} is left out, because it does not answer.")
    _unfinished.pop(key, None)
    return found


def _walk(folder: Path, suffix: str) -> FolderListing:
    if not os.path.isdir(folder) or not os.access(folder, os.R_OK):
        return _unreachable(folder, f"{folder} is left out, because it cannot be reached.")
    listing = FolderListing(folder)
    for parent, subfolders, names in itertools.islice(os.walk(folder), _MAX_FOLDERS):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if name.lower().endswith(suffix) and name[0] != "."):
            try:
                # A link in a shared folder could lead to any file of this user's, and so send it to a model.
                status = path.lstat()
            except OSError:
                continue
            if len(listing.files) == MAX_FILES:
                listing.warnings.append(f"Only the first {MAX_FILES:,} files of {folder} are read.")
                return listing
            if status.st_size > MAX_FILE_BYTES or not stat.S_ISREG(status.st_mode):
                listing.warnings.append(
                    f"{path} is left out, because it is a link or is over {MAX_FILE_BYTES:,} bytes."
                )
            else:
                listing.files.append(File(path, status.st_size, status.st_mtime_ns))
    return listing
