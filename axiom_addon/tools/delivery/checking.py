"""Checking work before it is delivered."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import bpy

from ....core.delivery_targets import SUFFIXES, Target
from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.modes import out_of_mesh_editing
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...findings.problems import Problem
from ...findings.wording import listed
from ...inspection.visibility import temporarily_visible
from ...jobs.files.companions import engine_of
from ...jobs.files.formats import format_of
from ..common.arguments import find_object, unknown_name_error
from ..files.export_choice import choose_objects
from .contents import Delivery, Piece
from .fixes import together
from .limits import find_limits_file, read_limits
from .rules import RULES, Flaw, Rule

_LISTED_APART = 3
_PAGE = 20
_MAX_SELECTED = 50


@tool("reads")
def check_delivery(
    target: Target,
    object_names: Annotated[list[str] | None, "with their children; default all that export_file would take"] = None,
    code: Annotated[str | None, "list each problem of this code apart"] = None,
    offset: Annotated[int, "with code", Between(0, 10_000_000)] = 0,
) -> Json:
    """Validate work before it is exported to a game engine, published on the web, 3D printed or sent to a render farm:
    scale, origins, names, UVs, budgets, materials, bone weights, missing files, paths and overhangs, by the studio's
    limits. It changes nothing. Run a problem's `fix` as a tool call, and check again. Only warnings fail it."""
    codes = dict.fromkeys(rule.code for rule in RULES)
    if code is not None and code not in codes:
        raise unknown_name_error("code", code, codes)
    if object_names and target not in SUFFIXES:
        raise AxiomError("A render farm takes the whole file, so leave object_names out.")
    source = find_limits_file()
    limits, named = read_limits(source, target, codes), [find_object(name) for name in object_names or ()]
    with out_of_mesh_editing():
        items = choose_objects(object_names, format_of(f"model{SUFFIXES[target]}")).items if target in SUFFIXES else []
        delivery = Delivery(target, limits, _project_folder(source), items, named)
        with temporarily_visible(delivery.models):
            found = [(rule, _problems(rule, delivery)) for rule in RULES if _applies(rule, delivery)]
    everything = [problem for _, problems in found for problem in problems]
    if code is None:
        shown = [entry for rule, problems in found for entry in _abridged(problems, rule.fixed_at_once)]
        shown.sort(key=lambda problem: problem.severity != "warning")
    else:
        shown = [problem for problem in everything if problem.code == code][offset:]
        if len(shown) > _PAGE:
            note(f"There are {len(shown) - _PAGE:,} more. Call it again with offset={offset + _PAGE}.")
            del shown[_PAGE:]
    return {
        "target": target,
        "passes": not any(problem.severity == "warning" for problem in everything),
        "counts": dict(Counter(problem.code for problem in everything)),
        "problems": [problem.to_json() for problem in shown],
        "limits_file": source and str(source),
        **_what_is_exported(delivery),
    }


def _project_folder(limits_file: Path | None) -> Path | None:
    if not bpy.data.filepath:
        return None
    blend = Path(bpy.data.filepath)
    return limits_file.parent if limits_file and limits_file.parent in blend.parents else blend.parent


def _applies(rule: Rule, delivery: Delivery) -> bool:
    is_wanted = rule.weight != "optional" or rule.code in (delivery.limits.require or ())
    return delivery.target in rule.targets and is_wanted and rule.code not in (delivery.limits.ignore or ())


def _problems(rule: Rule, delivery: Delivery) -> list[Problem]:
    problems, is_required = [], rule.code in (delivery.limits.require or ())
    for flaw in rule.find(delivery):
        current_call().deadline.check()
        if library := _library_of(flaw.subject):
            flaw = Flaw(
                flaw.subject, f"{flaw.message} Do that in {library.name}, which it is linked from.", None, flaw.is_mild
            )
        objects = tuple(item.name for item in delivery.objects_showing(flaw.subject)[:_MAX_SELECTED])
        is_warning = is_required or (rule.weight == "warning" and not flaw.is_mild)
        problems.append(
            Problem(rule.code, flaw.subject.name, flaw.message, flaw.fix, objects, "warning" if is_warning else "info")
        )
    # Nodes can make several meshes with the same fault.
    return list({(problem.subject, problem.message): problem for problem in problems}.values())


def _library_of(subject: Any) -> Any:
    """The library in which alone the subject can be changed, if there is one."""
    data = subject.item if isinstance(subject, Piece) else subject
    if isinstance(subject, Piece) and data.data and not data.library:
        data = data.data
    return None if data.is_missing or isinstance(data, bpy.types.Library) else data.library


def _abridged(problems: list[Problem], fixed_at_once: int) -> list[Problem]:
    """Folds many problems of one rule into one, whose fix mends them together."""
    groups: dict[tuple[str, bool], list[Problem]] = {}
    for problem in problems:
        groups.setdefault((problem.severity, bool(problem.fix)), []).append(problem)
    return [
        entry
        for alike in groups.values()
        for entry in (alike if len(alike) <= _LISTED_APART else [_folded(alike, fixed_at_once)])
    ]


def _folded(alike: list[Problem], fixed_at_once: int) -> Problem:
    first, fixes = alike[0], [problem.fix for problem in alike[:fixed_at_once] if problem.fix]
    subjects = list(dict.fromkeys(problem.subject for problem in alike))
    message = f"{first.message} There are {len(alike):,} like this: {listed(subjects)}."
    share = f"all {len(fixes)}" if len(fixes) == len(alike) else f"the first {len(fixes)}"
    labels = {fix.label for fix in fixes}
    label = f"{labels.pop()} ({share})" if len(labels) == 1 else f"Fix {share}"
    objects = tuple(dict.fromkeys(name for problem in alike for name in problem.objects))
    return replace(
        first, message=message, fix=together(label, fixes) if fixes else None, objects=objects[:_MAX_SELECTED]
    )


def _what_is_exported(delivery: Delivery) -> Json:
    """The size of what was checked, and the call that exports just that."""
    if delivery.target not in SUFFIXES:
        return {}
    name = bpy.path.clean_name(Path(bpy.data.filepath).stem or "model")
    arguments: Json = {"path": f"{name}{SUFFIXES[delivery.target]}"}
    if delivery.named:
        arguments["object_names"] = [item.name for item in delivery.named]
    if delivery.target in ("WEB", "PRINTER") and any(map(engine_of, delivery.items)):
        arguments["colliders"] = False
    return {
        "objects": len(delivery.models),
        "triangles": sum(piece.triangles * piece.copies for piece in delivery.pieces),
        "export": {"tool": "export_file", "arguments": arguments},
    }
