"""Hands files to as many second Blenders as there are cores, as far as memory allows."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..core.deaths import death_in, report_of_death
from ..core.errors import AxiomError
from ..core.report import Json
from ..core.task_process import TaskProcess, bytes_to_open, free_bytes

_MODULE = "axiom_addon.session.batch_process"
_START_SECONDS = 120
# A Blender does not give back all that a large file took. Past this, a new one takes its place.
_MAX_IDLE_BYTES = 800e6
# A compressed file is about this much larger once it is read. Each file is taken for one, since that costs no reading.
_COMPRESSION = 3


@dataclass
class _Busy:
    blender: TaskProcess
    number: int
    task: Json
    sent_at: float
    needs: float


class DidNotStart(AxiomError):
    pass


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    def __init__(self, application: str, environment: Mapping[str, str] = os.environ) -> None:
        """With no `application`, the Blenders are the bpy module."""
        # Each has a core to itself, where numpy would start a thread for every core.
        self._application, self._environment = application, {"OPENBLAS_NUM_THREADS": "1", **environment}
        self._idle: list[TaskProcess] = []
        self._busy: list[_Busy] = []

    @property
    def running(self) -> list[Json]:
        return [busy.task for busy in self._busy]

    def has_room_for(self, file_size: int) -> bool:
        """One file always runs, however large."""
        if not self._busy or len(self._busy) >= cores():
            return not self._busy
        promised = sum(max(0, busy.needs - busy.blender.used_bytes()) for busy in self._busy)
        held = self._idle[-1].used_bytes() if self._idle else 0
        return bytes_to_open(_COMPRESSION * file_size) + promised < free_bytes() + held

    def start(self, task: Json, file_size: int) -> None:
        while self._idle and self._idle[-1].exit_status() is not None:
            self._idle.pop().close()
        try:
            blender = self._idle.pop() if self._idle else TaskProcess(self._application, _MODULE, self._environment)
        except OSError as error:
            raise AxiomError(f"Axiom could not start a second Blender: {error}") from None
        needs = bytes_to_open(_COMPRESSION * file_size)
        self._busy.append(_Busy(blender, blender.send(task), task, time.monotonic(), needs))

    def finished(self) -> Iterator[tuple[Json, Json]]:
        """Each task that has ended, with its answer. That has an `error` if the file failed."""
        for busy in list(self._busy):
            blender = busy.blender
            status = blender.exit_status()  # Read first, since it may answer and then end.
            if answer := blender.read(busy.number, "answer"):
                is_reusable = blender.used_bytes() < _MAX_IDLE_BYTES
            elif status is None and (
                time.monotonic() < busy.sent_at + _START_SECONDS or blender.has_taken(busy.number)
            ):
                continue
            elif status is None or not (busy.number or blender.has_taken(0)):
                raise DidNotStart(f"A second Blender did not start: {blender.last_words().strip()[-300:]}")
            else:
                answer, is_reusable = _answer_after_death(busy, status), False
            if "refusal" in answer:  # The script is at fault, whatever the file.
                raise AxiomError(answer["refusal"])
            if is_reusable:
                self._idle.append(blender)
            else:
                blender.close()
            self._busy.remove(busy)
            yield busy.task, answer

    def close(self) -> None:
        for blender in (*self._idle, *(busy.blender for busy in self._busy)):
            blender.close(waits=True)
        self._idle, self._busy = [], []


def _answer_after_death(busy: _Busy, status: int) -> Json:
    blender = busy.blender
    if not (state := blender.read(busy.number, "state")):
        return {"error": f"The second Blender ended before it got to this file: {blender.last_words()[-300:]}"}
    death = death_in((trace := blender.trace()) + blender.last_words(), status)
    if "scripts" not in state:
        what = {"crash": "crashed", "time": "hung", "memory": "ran out of memory"}[death]
        return {"error": f"Blender {what} while {state['doing']} this file."}
    report = report_of_death(death, trace, state["scripts"], f"{busy.task['timeout']:g} s" if death == "time" else "")
    return {"error": report.hints[0], "traceback": report.traceback}
