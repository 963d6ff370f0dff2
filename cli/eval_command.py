"""`axiom eval`: scores a model on real tasks."""

import hashlib
import json
import re
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from ..axiom_addon.evaluation.task import Task, all_tasks
from ..axiom_addon.evaluation.trial import TrialRunner
from ..axiom_addon.evaluation.wordings import chosen_tasks, own_wordings, read_wordings
from ..axiom_addon.session.headless import blender_version
from ..axiom_addon.session.session import Session
from ..core.errors import AxiomError
from ..core.home import manifest, write_atomically
from ..core.report import Json
from ..core.settings import Settings
from ..core.usage import dollars
from ..core.wire import OPTIONAL_FEATURES
from ..storage.scores import NO_MODEL, Results
from .chat_command import chosen_settings, run_until_done
from .output import DONE, Output
from .scene_commands import wait_for_docs
from .score_pages import as_page, as_table, describe_run

# `--model none` runs only the control: the command reader with no model.
_NO_MODEL_NAME = "none"


def eval_command(options: Namespace, output: Output) -> int:
    wordings = read_wordings(options.wordings) if options.wordings else own_wordings()
    tasks = chosen_tasks([label for given in options.tasks for label in given.split(",")], wordings)
    if options.list:
        for task in tasks:
            listed = {"task": task.name, "group": task.group, "domain": task.domain, "language": task.language}
            output.result(listed, "{task:34}{group:15}{domain:11}{language}".format(**listed))
        return DONE
    settings = chosen_settings(options)
    without = tuple(feature for feature in OPTIONAL_FEATURES if options.raw or getattr(options, f"no_{feature}"))
    if options.model != _NO_MODEL_NAME:
        provider, (model, uses_reader) = settings.provider, _prepare_model(settings, options, output)
    elif without:
        raise AxiomError(
            f"--model {_NO_MODEL_NAME} runs the reader of commands alone, which has no aids to switch off."
        )
    else:
        provider, model, uses_reader = "reader", _NO_MODEL_NAME, False
    setup = {
        "provider": provider,
        "model": model,
        "without": ", ".join(without),
        "time_limit": options.time_limit,
        "step_limit": settings.step_limit,
        "thinking": None if settings.thinking == "AUTO" else settings.thinking,
        "wordings": hashlib.sha256(json.dumps(wordings).encode()).hexdigest()[:8],
        "axiom": manifest()["version"],
        "blender": blender_version(),
    }
    name = re.sub(r"[^\w.]+", "-", " no ".join([f"{setup['provider']} {setup['model']}", *without]))[:150]
    folder = options.output or Path("axiom-eval", name).absolute()
    results = Results.resume(folder / "results.json", setup)
    results.save(folder / "results.json")  # A folder that cannot be written must not cost a run.
    if options.model == _NO_MODEL_NAME:
        without = (NO_MODEL,)
    else:
        wait_for_docs(output)
    runner = TrialRunner(settings, without, options.time_limit, None if options.no_renders else folder)
    has_control = uses_reader and "tools" not in without
    try:
        if has_control:
            _add_controls(runner, results, folder / "results.json")
        _run_all(runner, tasks, wordings, results, folder / "results.json", options, output, has_control)
    finally:
        write_atomically(folder / "report.html", as_page(results))
    summary = results.summary()
    output.result({"type": "summary", "folder": str(folder), "setup": setup, **summary}, as_table(summary))
    output.note(f"Wrote results.json and report.html in {folder}")
    return DONE


def _prepare_model(settings: Settings, options: Namespace, output: Output) -> tuple[str, bool]:
    """Downloads the model if needed and has it answer once. Returns its name and whether it uses the command reader."""
    events: list[Json] = []
    (session := Session(events.append)).try_model(settings, online=True)
    run_until_done(session, options, output)
    for event in events:
        if event["type"] == "notice":
            output.note(event["text"])
    if events[-1]["status"] != "ok":
        raise AxiomError(events[-1]["message"])
    context = next(event for event in events if event["type"] == "context")
    settings.models[settings.provider] = context["model"]
    return context["model"], context["needs_control"]


def _add_controls(runner: TrialRunner, results: Results, path: Path) -> None:
    """Adds a control result to each stored run that lacks one."""
    for position, run in enumerate(results.runs):
        if not run.control and run.task in all_tasks():
            control = runner.control(all_tasks()[run.task], run.number, run.prompt)
            results.runs[position] = replace(run, control=control)
            results.save(path)


def _run_all(
    runner: TrialRunner,
    tasks: list[Task],
    wordings: dict[str, list[str]],
    results: Results,
    path: Path,
    options: Namespace,
    output: Output,
    has_control: bool,
) -> None:
    """Runs every task once before any twice, so that an interrupted evaluation is still a fair sample."""
    done = {(run.task, run.number) for run in results.runs}
    wanted = [(task, number) for number in range(1, options.runs + 1) for task in tasks]
    due = [(task, number) for task, number in wanted if (task.name, number) not in done]
    if len(due) < len(wanted):
        output.note(f"Going on: {len(wanted) - len(due)} of {len(wanted)} runs are done.")
    for position, (task, number) in enumerate(due, len(wanted) - len(due) + 1):
        spent = sum(run.usage["cost_usd"] or 0 for run in results.runs)
        if options.spending_limit and spent >= options.spending_limit:
            raise AxiomError(f"The runs have cost {dollars(spent)}. Raise --spending-limit to go on.")
        run = runner.run(task, number, wordings[task.name][(number - 1) % len(wordings[task.name])])
        if has_control:
            run = replace(run, control=runner.control(task, number, run.prompt))
        results.runs.append(run)
        results.save(path)
        output.note(f"[{position}/{len(wanted)}] {task.name}: {describe_run(run)}. {run.fault}".strip())
        output.result({"type": "run", **asdict(run)}, "")
