"""The tool that finds out why a render is wrong."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bpy

from ....core.report import Json
from ...execution.modes import flush_edit_mode
from ...execution.phases import Waiting
from ...execution.registry import tool
from ...findings.wording import listed
from ...jobs.diagnosis import open_file
from ...jobs.diagnosis.inquiry import diagnose
from ...jobs.job import Job
from ..animation.timeline import SceneFrame
from .settings import describe_settings, gpu_devices
from .showing import attach, check_room_for_picture, keep_picture

# Trials stop after the first of these. The job is ended after the second, if one render never finishes.
_TRIAL_SECONDS, _JOB_SECONDS = 45, 120
# EEVEE in software takes seconds for each trial.
_EXACT_FACTOR = 4
_MAX_CAUSES = 12
_MAX_SYMPTOM_CHARACTERS = 500
# What can draw for EEVEE on this machine, once a diagnosis has found that out.
_machine: Json = {"graphics": None}


@tool("reads")
def diagnose_render(
    symptom: Annotated[str | None, "the artist's words in English, such as: the glass is black"] = None,
    frame: Annotated[SceneFrame | None, "default: the current one"] = None,
    exact_engine: Annotated[bool, "use EEVEE itself even with no GPU, which can take minutes"] = False,
) -> Waiting[Json]:
    """Find out why the final render (F12) is black, pink, empty, blurry, noisy, slow or unlike the viewport. It renders
    a small picture with the compositor, sequencer, view layers and colour management, and returns ranked causes, each
    with a fix as a tool call. It proves them by test renders of a copy, and changes nothing."""
    check_room_for_picture()
    flush_edit_mode()
    engine, factor = describe_settings(bpy.context.scene)["engine"], _EXACT_FACTOR if exact_engine else 1
    facts: Json = open_file.describe(has_gpu=bool(gpu_devices())) | ({} if frame is None else {"unkeyed": []})
    task = partial(
        diagnose,
        engine=engine,
        is_exact=exact_engine,
        symptom=(symptom or "").strip()[:_MAX_SYMPTOM_CHARACTERS],
        frame=frame,
        open_file=facts,
        seconds=_TRIAL_SECONDS * factor,
    )
    answer: Json = {"has_crashed_driver": True}
    while "has_crashed_driver" in answer:  # The second round knows that there are no graphics, and leaves them alone.
        job = partial(task, **_machine)
        answer = yield Job(
            job, _collect, _JOB_SECONDS * factor, activity="Opening a copy", takes_early_answer=True, is_repeated=True
        )
        _machine["graphics"] = answer["graphics"]
    causes = answer["causes"]
    note = _note(answer, engine, has_symptom=bool(symptom))
    result = {"causes": causes[:_MAX_CAUSES], "engine": answer["engine"], "note": note}
    return result | (attach(answer["file"]) if "file" in answer else {})


def _collect(answer: Json, folder: Path) -> Any:
    return answer | {"file": keep_picture(folder)} if (folder / "picture.png").exists() else answer


def _note(answer: Json, engine: str, *, has_symptom: bool) -> str:
    """The artist reads this too, in the Check panel."""
    causes = answer["causes"]
    other = " else" if causes else ""
    notes = [] if has_symptom else [f"If something{other} looks wrong, name the symptom, and more will be tried."]
    if refusal := answer.get("refusal"):
        notes.append(f"Blender refuses to render: {refusal.rstrip('.')}.")
    if answer["engine"] != engine:
        why = "has no GPU to run on" if engine in ("EEVEE", "WORKBENCH") else "is an add-on's engine"
        notes.append(f"{engine} {why}, so Cycles stood in for it, and light and shadows differ a little.")
    if answer["lightened"]:
        notes.append(f"{listed(answer['lightened'])} was rendered with less detail, to save time.")
    if not answer["is_complete"]:
        notes.append("The test renders did not finish, so some causes may be unproved or missing.")
    if any(cause["severity"] == "info" for cause in causes):
        notes.append("A cause that is marked as info may well be meant. Make sure before fixing it.")
    if len(causes) > _MAX_CAUSES:
        notes.append(f"There are {len(causes) - _MAX_CAUSES} more causes. Fix these, and ask again.")
    return " ".join(notes)
