"""The files that a request has written. It may replace one without asking, as long as nobody else has touched it."""

from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import AxiomError


def stamp_of(path: Path) -> str | None:
    """A text that changes whenever the file is changed or replaced. None if there is no such file."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def check_untouched(path: Path, stamp: str | None) -> None:
    """Refuses to replace a file that someone wrote while a job ran. `stamp` is from when the job was allowed."""
    if stamp_of(path) not in (stamp, None):
        what = "was changed" if stamp else "appeared"
        raise AxiomError(f"{path} {what} in the meantime, and was not overwritten. Give another path.")


@dataclass
class WrittenFiles:
    stamps: dict[Path, str | None] = field(default_factory=dict)

    def add(self, path: Path) -> None:
        """Call this right after writing the file."""
        self.stamps[path] = stamp_of(path)

    def __contains__(self, path: Path) -> bool:
        return bool(stamp := self.stamps.get(path)) and stamp == stamp_of(path)
