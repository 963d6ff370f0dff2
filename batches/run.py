"""Runs a plan. A second Blender saves each result under a scratch name, and only this one puts it in its place."""

import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import folder, scratch_name
from ..core.pending import Pending, Progress
from ..core.report import Json
from ..storage.batch_journal import BatchJournal
from ..storage.records import writing_to
from .plan import REPORT_NAME, Plan
from .pool import Pool
from .results import Results

_POLL_SECONDS = 0.002
# For one call of `is_done`, which a window makes between redraws.
_SLICE_SECONDS = 0.01
_PREVIEWED_FILES = 3


def _stamp_of(path: Path) -> str:
    """It changes when the file does, and outlasts a rename. Empty if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _task_for(plan: Plan, file: Path) -> Json:
    return {"file": str(file), "work": asdict(plan.work), "timeout": plan.timeout}


def _earlier_row(plan: Plan, journal: BatchJournal, file: Path) -> Json | None:
    """The file's row, if this same work has done it already."""
    if plan.again or not (done := journal.find(target := plan.target_of(file))):
        return None
    stamp = _stamp_of(file)
    if plan.work.only_reads:  # A check also depends on other files, so only an interrupted one goes on.
        is_done = done.is_interrupted and stamp == done.stamp_before
    elif plan.is_in_place:
        is_done = stamp == done.stamp_after
        has_had_its_turn = done.is_interrupted or done.stamp_after != done.stamp_before
        # A later save most likely still holds the work, which would then be done twice.
        if has_had_its_turn and stamp not in (done.stamp_before, done.stamp_after, ""):
            return done.row | {"summary": f"Saved since, and not done again. Earlier: {done.row['summary']}"}
    else:
        is_done = (stamp, _stamp_of(target)) == (done.stamp_before, done.stamp_after)
    return done.row if is_done else None


class _Polled(Pending):
    def __init__(self, plan: Plan, pool: Pool) -> None:
        self._plan, self._pool = plan, pool

    def _wait(self) -> None:
        try:
            while not self.is_done():
                time.sleep(_POLL_SECONDS)
        finally:  # Such as on Ctrl+C.
            self.cancel()


class Preview(_Polled):
    """Tries the work, and saves nothing. Of the first few files that are still to do, it ends at the first success."""

    def __init__(self, plan: Plan, pool: Pool) -> None:
        super().__init__(plan, pool)
        with closing(BatchJournal(plan.digest)) as journal:
            left = (file for file in plan.files if not _earlier_row(plan, journal, file))
            self._waiting, self._results = deque(islice(left, _PREVIEWED_FILES)), Results(plan)
        self._scratch = tempfile.mkdtemp(prefix="axiom-preview-")
        self._failure: AxiomError | None = None

    def is_done(self) -> bool:
        try:
            for task, answer in self._pool.finished():
                if self._results.add(Path(task["file"]), answer)["status"] != "failed":
                    self._waiting.clear()
            if self._waiting and not (self._pool.running or self._failure):
                self._pool.start(_task_for(self._plan, self._waiting.popleft()) | {"writes_in": self._scratch}, 0)
        except AxiomError as error:
            self._failure = error
        return bool(self._failure or not self._pool.running)

    def result(self) -> list[Json]:
        self._wait()
        if self._failure:
            raise self._failure
        return list(self._results.rows.values())

    def cancel(self) -> None:
        self._pool.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def progress(self) -> Progress:
        return "Trying it on the first file", None


class Batch(_Polled):
    """Whenever it is stopped, each file is either done or as it was."""

    def __init__(
        self,
        plan: Plan,
        pool: Pool,
        open_file: Callable[[], str] = str,
        on_row: Callable[[Json], None] = lambda _: None,
    ) -> None:
        """`open_file` gives the path of the artist's file, which can change while this runs."""
        super().__init__(plan, pool)
        self._open_file = open_file
        self.results, self._on_row = Results(plan), on_row
        self._waiting, self._started = deque(plan.files), datetime.now()
        self._failure: AxiomError | None = None
        self._answered: deque[tuple[Json, Json]] = deque()
        self._is_closed = False
        own_name = f"{self._started:%Y-%m-%d %H-%M-%S} {plan.digest[:6]}.json"
        self.report_path = plan.output / REPORT_NAME if plan.output else folder("output", "batches") / own_name
        self._journal = BatchJournal(plan.digest)
        self.results.write(self.report_path)  # A folder that cannot be written fails now, and not for each file.

    def is_done(self) -> bool:
        if self._failure:
            return True
        ends_at = time.monotonic() + _SLICE_SECONDS
        try:
            self._answered += self._pool.finished()
            # The Blenders get their next files first, so that they need not wait for the disk.
            while self._waiting and time.monotonic() < ends_at and self._start_next():
                pass
            while self._answered:
                self._take(*self._answered[0])
                self._answered.popleft()
        except AxiomError as error:
            self._failure = error
        return bool(self._failure or not (self._waiting or self._pool.running))

    def _start_next(self) -> bool:
        """Returns False if the next file has to wait for room."""
        plan, file = self._plan, self._waiting[0]
        if not self._pool.has_room_for(size := int((stamp := _stamp_of(file)).partition(" ")[0] or 0)):
            return False
        target = plan.target_of(self._waiting.popleft())
        if row := _earlier_row(plan, self._journal, file):
            self._on_row(self.results.add_earlier(file, row))
        elif obstacle := self._obstacle(target) if stamp else "This file is gone.":
            self._on_row(self.results.add(file, {"error": obstacle}))
        else:
            task = _task_for(plan, file) | {"stamp": stamp, "target_stamp": _stamp_of(target)}
            if not plan.work.only_reads:
                task |= {"save_as": str(scratch_name(target)), "writes_in": str(target.parent)}
                task |= {"backup": str(scratch_name(target))} if plan.is_in_place else {}
            self._pool.start(task, size)
        return True

    def _obstacle(self, target: Path) -> str:
        if self._plan.work.only_reads or not (stamp := _stamp_of(target)):
            return ""
        if self._open_file() and Path(self._open_file()).resolve() == target:
            return f"{target} is open in this Blender, and so was left as it is."
        if not (self._plan.is_in_place or self._journal.is_untouched_copy(target, stamp)):
            return f"{target} exists, and is not as a batch left it, so it was not replaced."
        return "" if os.access(target, os.W_OK) and target.stat().st_mode & 0o222 else f"{target} is read-only."

    def _take(self, task: Json, answer: Json) -> None:
        file = Path(task["file"])
        try:
            row = self.results.add(file, answer) if "error" in answer else self._commit(file, task, answer)
        except AxiomError as error:
            row = self.results.add(file, {"error": str(error)})
        _remove_scratch_files(task)
        self._on_row(row)

    def _commit(self, file: Path, task: Json, answer: Json) -> Json:
        target = self._plan.target_of(file)
        if not answer.pop("is_saved"):
            self._journal.add(target, task["stamp"], task["stamp"], row := self.results.add(file, answer))
            return row
        if _stamp_of(target) != task["target_stamp"]:
            raise AxiomError(f"{target} was saved by someone else meanwhile, and was left as it is.")
        if obstacle := self._obstacle(target):
            raise AxiomError(obstacle)
        answer["saved_as"] = str(target)
        with writing_to(target):
            if "backup" in task:
                answer["backup"] = str(Path(task["backup"]).replace(self._backup_of(file)))
            # The journal comes first. If Blender dies in between, the stamp shows that the file was not replaced.
            row = self.results.row_for(file, answer)
            self._journal.add(target, task["stamp"], _stamp_of(Path(task["save_as"])), row, is_copy=target != file)
            os.replace(task["save_as"], target)
        return self.results.add(file, answer)

    def _backup_of(self, file: Path) -> Path:
        """Beside the file, where its relative paths hold. Blender's file browser lists .blend1 as a backup."""
        names = (f"{file.stem} {self._started:%Y-%m-%d %H-%M-%S}.blend{number}" for number in range(1, 2**31))
        return next(path for path in map(file.with_name, names) if not path.exists())

    def result(self) -> Results:
        self._wait()
        if self._failure and self.results.rows:
            raise type(self._failure)(f"{self._failure} What was done until then is in {self.report_path}.")
        if self._failure:
            raise self._failure
        return self.results

    def cancel(self) -> None:
        if self._is_closed:
            return
        self._is_closed, unfinished = True, [*self._pool.running, *(task for task, _ in self._answered)]
        self._pool.close()
        for task in unfinished:
            _remove_scratch_files(task)
        with suppress(AxiomError):  # The files are done, and the caller has the results.
            if not (self._waiting or unfinished):
                self._journal.mark_as_finished(list(map(self._plan.target_of, self._plan.files)))
            self.results.warn_of_broken_links()
            self.results.write(self.report_path)
        self._journal.close()
        self._waiting.clear()
        self._answered.clear()

    def progress(self) -> Progress:
        return "Working through the files", round(len(self.results.rows) / len(self._plan.files), 2)


def _remove_scratch_files(task: Json) -> None:
    """Blender writes to a name that ends in @, and then renames the file."""
    for path in (task[key] + ending for key in ("save_as", "backup") if key in task for ending in ("", "@")):
        with suppress(OSError):
            os.unlink(path)
