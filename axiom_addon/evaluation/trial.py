"""One run of one task, by the same path as a request in the panel."""

import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.settings import Settings
from ...storage.scores import NO_MODEL, Run
from ..execution.request import CallerOptions, Permissions, Request
from ..session.headless import render_preview
from ..session.session import Session
from .task import Task

_PICTURE_PIXELS = 384
_PICTURE_SAMPLES = 8
_KEPT_ANSWER_CHARACTERS = 4_000


@dataclass(frozen=True)
class TrialRunner:
    settings: Settings
    without: tuple[str, ...]
    time_limit: float
    # Where pictures go, or None for none.
    folder: Path | None

    def run(self, task: Task, number: int, wording: str) -> Run:
        """Raises AxiomError if the provider fails, since that says nothing of the model."""
        events: list[Json] = []
        session = Session(events.append)
        with tempfile.TemporaryDirectory(prefix="axiom-eval-") as scratch:
            start = task.prepare(folder := Path(scratch))
            started, endings = time.monotonic(), []
            for prompt in task.turns(start, wording.replace("{folder}", folder.as_posix())):
                first_event = len(events)
                self._ask(session, prompt, give_up_at=started + self.time_limit)
                endings.append(ending := events[-1])
                if ending["is_outage"]:
                    raise AxiomError(f"{ending['message']} The same command goes on from here.")
                if ending["status"] == "stopped":
                    break
            seconds = time.monotonic() - started
            answer = _closing_words(events[first_event:])
            picture = self._picture(task, number)  # Before the judge, who may change the scene.
            verdict = task.verdict(start, answer, folder)
        steps = [{key: event[key] for key in ("tool", "args", "status")} for event in events if event["type"] == "step"]
        has_worked = task.needs_no_step or any(step["status"] == "ok" for step in steps)
        return Run(
            *(task.name, number, task.group, task.domain, task.language, wording),
            ran=all(ending["status"] == "ok" for ending in endings) and has_worked,
            right=not verdict.fault,
            fault=verdict.fault,
            message=" ".join(ending["message"] for ending in endings).strip(),
            deleted_unasked=verdict.deleted_unasked,
            answer=answer[:_KEPT_ANSWER_CHARACTERS],
            steps=steps,
            usage=vars(session.usage),
            seconds=round(seconds, 2),
            picture=picture,
            changed_unasked=verdict.changed_unasked,
            replies=session.replies,
        )

    def control(self, task: Task, number: int, wording: str) -> Json:
        """How the same request goes with no model."""
        run = replace(self, without=(*self.without, NO_MODEL), folder=None).run(task, number, wording)
        return {"ran": run.ran, "right": run.right}

    def _ask(self, session: Session, prompt: str, give_up_at: float) -> None:
        request = Request(
            "axiom eval",
            Permissions(timeout=self.settings.timeout_seconds, user_words=(prompt,)),
            CallerOptions(waits_for_docs=True, is_evaluation=True, without=self.without),
        )
        session.send(prompt, self.settings, request, online=True)
        try:
            while session.request and time.monotonic() < give_up_at:
                session.tick(wait=0.05)
                session.answer(False)  # Nobody is there to approve anything.
        finally:
            session.stop(f"Stopped at the time limit of {self.time_limit:g} s.")

    def _picture(self, task: Task, number: int) -> str | None:
        """The factory camera would crop what was built, so it is used only where it or the light is the task."""
        has_camera = task.domain == "render" or task.group == "real_work"
        name, view = f"renders/{task.name}-{number}.png", "PREVIEW" if has_camera else "FOUR_VIEWS"
        if self.folder:
            with suppress(AxiomError):  # A model can leave a scene that does not render.
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                render_preview(self.folder / name, _PICTURE_PIXELS, _PICTURE_SAMPLES, view)
                return name
        return None


def _closing_words(events: list[Json]) -> str:
    """What the model said after its last step. Before that it may have guessed, or only said what it would do."""
    steps = [position for position, event in enumerate(events) if event["type"] == "step"]
    return "".join(event["text"] for event in events[max(steps, default=0) :] if event["type"] == "text")
