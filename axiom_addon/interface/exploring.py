"""Runs a draw function in one situation after another, to find all that it can draw and what each thing needs.

Trying every combination would never end. So each setting is varied once, from the situation in which the function
first asked for it. The mode, the object's type and the engine are varied from every situation that shows something new.
"""

import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import bpy

from .editors import Editor
from .recording import Layout, Recording, Widget
from .situation import ENGINE, STATE, Endless, Options, Situation
from .stand_ins import Context, StandIn

Draw = Callable[[Recording, Layout], None]
Chosen = frozenset[tuple[str, Any]]
_MAX_RUNS = 600
# How many answers are changed at once in search of a situation that passes a poll.
_POLL_DEPTH = 2
_SLOW_SECONDS = 0.5


@dataclass(frozen=True)
class _Run:
    situation: Situation
    widgets: dict[Widget, None]


def _run(draw: Draw, situation: Situation) -> _Run:
    recording = Recording(context := Context(situation))
    module: Any = bpy
    real = module.context, module.data
    # Blender swaps these two as well, while it enables an add-on.
    module.context, module.data = context, StandIn(bpy.types.BlendData, situation, ".blend_data")
    try:
        with suppress(Exception, SystemExit, Endless):
            draw(recording, Layout(recording))
    finally:
        module.context, module.data = real
    try:
        return _Run(situation, dict.fromkeys(recording.widgets()))
    except TypeError:  # An argument such as a list, which Blender refuses too.
        return _Run(situation, {})


def _with(chosen: Chosen, question: str, answer: Any, usual: Any) -> Chosen:
    others = frozenset(pair for pair in chosen if pair[0] != question)
    return others if answer == usual else others | {(question, answer)}


def explore(draw: Draw, editor: Editor, allowed: Options) -> Generator[None, None, dict[Widget, Options]]:
    """Yields after each run. Returns the widgets, each with the answers that it is drawn for where not all will do."""
    runs: dict[Chosen, _Run] = {}
    alike: dict[Chosen, list[_Run]] = {}
    first_drawn: dict[Widget, Chosen] = {}
    # What was varied to pass the poll is varied again once the poll has passed.
    varied: set[tuple[str, bool]] = set()
    waiting: deque[Chosen] = deque([frozenset()])
    count = 0
    while waiting and count < _MAX_RUNS:
        if (chosen := waiting.popleft()) in runs:
            continue
        answers = dict(chosen)
        state, others = answers.get(STATE, allowed[STATE][0]), alike.setdefault(_with(chosen, STATE, 0, 0), [])
        if same := next((run for run in others if _agrees(run.situation, state, allowed)), None):
            runs[chosen] = same
            continue
        started, count = time.perf_counter(), count + 1
        run = runs[chosen] = _run(draw, Situation(editor, allowed, answers))
        others.append(run)
        new = [widget for widget in run.widgets if widget not in first_drawn]
        first_drawn.update(dict.fromkeys(new, chosen))
        if time.perf_counter() - started > _SLOW_SECONDS:
            count += _MAX_RUNS // 2
        is_searching = not first_drawn and len(chosen) < _POLL_DEPTH
        for question, options in run.situation.asked.items():
            is_urgent = bool(new) and question in (STATE, ENGINE)
            if is_urgent or is_searching or (question, bool(run.widgets)) not in varied:
                varied.add((question, bool(run.widgets)))
                add = waiting.extendleft if is_urgent else waiting.extend
                add(_with(chosen, question, answer, options[0]) for answer in options[:: -1 if is_urgent else 1])
        yield
    found: dict[Widget, Options] = {}
    neighbours: dict[Chosen, dict[str, list[tuple[Any, _Run | None]]]] = {}
    for widget, chosen in first_drawn.items():
        if chosen not in neighbours:
            neighbours[chosen] = {
                question: [(answer, runs.get(_with(chosen, question, answer, options[0]))) for answer in options]
                for question, options in runs[chosen].situation.asked.items()
            }
            yield
        found[widget] = _needs(widget, dict(chosen), neighbours[chosen])
    return found


def _agrees(situation: Situation, state: Any, allowed: Options) -> bool:
    own = situation.chosen.get(STATE, allowed[STATE][0])
    return all(own[part] == state[part] for part in situation.state_parts)


def _needs(widget: Widget, chosen: dict[str, Any], neighbours: dict[str, list[tuple[Any, _Run | None]]]) -> Options:
    """Compares the run that first drew the widget with those that differ from it in one answer."""
    needs = {}
    for question, tried in neighbours.items():
        working = tuple(answer for answer, run in tried if run and widget in run.widgets)
        if len(working) < len(tried) and (question in chosen or len(working) < sum(bool(run) for _, run in tried)):
            needs[question] = working
    return needs
