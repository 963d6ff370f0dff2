"""Folders that keep only their newest entries, and that several Axioms share.

Each process lists the entries that it uses in its own folder under `in-use/`, and keeps that folder locked. The
system frees the lock when the process dies, so a list in an unlocked folder was left by a crash.
"""

import atexit
import shutil
import time
import uuid
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import home
from .records import LOCK_FILE, is_locked, locked, read_record, write_record

FORMAT_VERSION = 1
CRASH_SECONDS = 30 * 24 * 3_600
PROCESS = uuid.uuid4().hex
_locks = ExitStack()


class Rotation:
    """One such folder, whose entries' names sort by age.

    It keeps `limit` entries for each running process, `limit` for all crashed ones, and `limit` for all ended ones.
    """

    def __init__(self, *parts: str, limit: int) -> None:
        self._parts, self._limit = parts, limit
        self._list_name = f"{parts[-1]}.json"
        self._newest: list[str] = []

    def keep(self, name: str, in_use: Collection[str] = ()) -> None:
        """Notes this process's newest entry, and removes what nobody needs any longer."""
        own = [*(other for other in self._newest if other != name), name]
        self._newest = own[-self._limit :]
        with suppress(OSError, AxiomError):  # Tidying up never fails a step.
            needed = self.claim(in_use)
            # Listed first: an entry is claimed before it is made, so the claims that are read next cover all of these.
            entries = sorted(home().joinpath(*self._parts).glob("[0-9]*"))
            needed |= self._claimed_by_others({entry.name for entry in entries})
            ended = [entry.name for entry in entries if entry.name not in {*needed, *own}]
            needed.update(ended[1 - self._limit :])  # One fewer, since this process's newest joins them when it ends.
            for entry in (entry for entry in entries if entry.name not in needed):
                if entry.is_dir():
                    shutil.rmtree(entry, ignore_errors=True)
                else:
                    entry.unlink(missing_ok=True)

    def claim(self, in_use: Collection[str]) -> set[str]:
        """Stops other processes from removing `in_use` and this process's newest entries. Returns their names."""
        names = list(dict.fromkeys([*in_use, *reversed(self._newest)]))
        write_record(own_folder() / self._list_name, FORMAT_VERSION, {"names": names})
        return set(names)

    def _claimed_by_others(self, existing: set[str]) -> set[str]:
        running: set[str] = set()
        crashed: list[tuple[int, str]] = []
        for path in home().glob(f"in-use/*/{self._list_name}"):
            if path.parent.name == PROCESS:  # Closing a second handle on its own lock could free it.
                continue
            if is_locked(path.parent):
                running.update(read_record(path, FORMAT_VERSION, {"names": [str]})["names"])
            elif time.time() - path.parent.stat().st_mtime > CRASH_SECONDS:
                shutil.rmtree(path.parent, ignore_errors=True)
            else:
                with suppress(AxiomError):
                    names = read_record(path, FORMAT_VERSION, {"names": [str]})["names"]
                    crashed += [(-age, name) for age, name in enumerate(names) if name in existing]
        # The last entry of each crash comes before the second last of any.
        return running | {name for _, name in sorted(crashed)[-self._limit :]}


def own_folder() -> Path:
    folder = home() / "in-use" / PROCESS
    if not (folder / LOCK_FILE).exists():
        _locks.callback(shutil.rmtree, folder, ignore_errors=True)
        _locks.enter_context(locked(folder))
    return folder


@atexit.register
def release_claims() -> None:
    """Runs at a normal exit. This process's entries then rotate with those of other ended processes."""
    _locks.close()
