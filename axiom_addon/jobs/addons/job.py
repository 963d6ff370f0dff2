"""The artist's side of a test: starting it, and making one result of its answer."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from ....core.deaths import TRACE, death_in, report_of_death
from ....core.errors import AxiomError
from ....core.markdown import unfenced
from ....core.report import Json
from ..job import Job
from .sources import Sources
from .trial import snippet_name, try_code

MAX_RUNS = 30
# Each part of the test has the time limit of a step, and the whole of it this many.
_PARTS_IN_TIME = 20


class Run(TypedDict):
    operator: Annotated[str, "its bl_idname"]
    select: NotRequired[Annotated[list[str], "objects, the active one first; default as it is"]]
    mode: NotRequired[Literal["OBJECT", "EDIT", "POSE"]]
    properties: NotRequired[dict[str, Any]]
    before: NotRequired[Annotated[str, "Python that sets the scene up in Object Mode, ahead of select and mode"]]
    after: NotRequired[Annotated[str, "Python that asserts the outcome, or assigns to `result`"]]


Runs = Annotated[list[Run] | None, "operators to run, one after another on the same copy; default each once"]


def start_trial(
    texts: dict[str, str], runs: list[Run] | None, seconds: float, package: str = "", home: Path | None = None
) -> Job:
    if len(runs or ()) > MAX_RUNS:
        raise AxiomError(f"A test takes at most {MAX_RUNS} runs.")
    given: list[Any] = runs or []
    texts = texts | {
        snippet_name(number, moment): unfenced(run[moment])
        for number, run in enumerate(given, 1)
        for moment in ("before", "after")
        if moment in run
    }
    task = partial(
        try_code,
        texts=texts,
        package=package,
        home=str(home or ""),
        runs=None if runs is None else given,
        seconds=seconds,
    )
    finish = partial(_result_of, Sources(texts), seconds)
    return Job(task, finish, 60 + _PARTS_IN_TIME * seconds, activity="Trying it on a copy", takes_early_answer=True)


def _result_of(sources: Sources, seconds: float, answer: Json, folder: Path) -> Json:
    if doing := answer.pop("died_while", None):
        trace = (folder / TRACE).read_text(encoding="utf-8", errors="replace")
        death = death_in(trace, 0)
        report = report_of_death(death, trace, [sources.whole], f"{seconds:g} s" if death == "time" else "")
        error = sources.located(report.hints[0]) if trace else "The second Blender ran out of memory or of time."
        answer["problems"].append({"while": doing, "error": error})
        answer["loads"] = False  # Whatever ends a Blender is not to get into the artist's.
    return answer
