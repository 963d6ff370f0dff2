"""Making a build again with other values or other code."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...safety.approval import Approval
from ...safety.policy import Policy
from ...storage.builds import Build, Input, for_keeping, is_trusted, private_thing_in, trust
from ...storage.fields import AdjustableStep
from ..builds import placing
from ..builds.instances import Instance
from ..builds.parts import has_shapes, is_object_key, name_in
from ..builds.rebuilding import Made, Rebuild
from ..builds.remembering import print_of_input
from ..builds.workshop import order_for, present_input
from ..execution.call import Call, current_call, running
from ..execution.own_steps import changing
from ..execution.phases import StepFailed, Waiting
from ..execution.registry import SCHEMAS, find_tool, note, tool
from ..execution.rehearsal import Outcome, Rehearsal
from ..execution.starting_point import save_start
from ..inspection import build_marks
from ..inspection.context import in_viewport
from ..inspection.datablocks import found_by_uid
from ..inspection.description import some_names
from ..inspection.space import evaluate, extent, world_box
from ..merging.excerpts import Entry, Excerpt
from .common.arguments import find_object

TRUST_QUESTION = "This build's code came with the file, and has never run on this computer. Run it?"
LOSS_QUESTION = "Rebuild all the same?"
_MAX_NAMED = 8
# With more objects than this around it, a build is made apart from them if it can be.
_CROWD = 50


@tool("changes", core=True)
def edit_build(
    object_name: str,
    values: dict[str, Any] | None = None,
    code: Annotated[str | None, "the whole new script"] = None,
) -> Waiting[Json]:
    """Resize or reshape an object that is_build, in place of editing its mesh. get_object has its code."""
    if not (values or code):
        raise AxiomError("edit_build needs values, code or both. get_object lists the build's values and its code.")
    call, item = current_call(), find_object(object_name)
    call.can_start_again = not call.baseline
    (instance := Instance.of(item)).require_local()
    old, uid = instance.build, item.session_uid
    if not (code or is_trusted(old)):
        call.require(Approval(TRUST_QUESTION, old.code))
        trust(old)
    new = _with_changes(old, values or {}, code, call)
    evaluate()
    stale = old.values.keys() - {field.name for field in build_marks.fields_of(item)}
    if moved := [name for name in stale if new.values.get(name, old.values[name]) != old.values[name]]:
        raise AxiomError(f"{item.name} has been moved, so {moved[0]} no longer says where it is. Use transform_object.")
    prints = {entry.name: print_of_input(present_input(entry, instance)) for entry in old.inputs if entry.matrix}
    changed = [entry.name for entry in old.inputs if entry.matrix and entry.print != prints[entry.name]]
    new = replace(new, inputs=[replace(entry, print=prints.get(entry.name, entry.print)) for entry in old.inputs])
    is_crowded = len(bpy.data.objects) > len(instance.objects) + _CROWD
    bare, whole = (order_for(instance, is_bare=is_bare) for is_bare in (True, False))
    # Only a run with the old values can show what the build depends on.
    if is_crowded and not code and (changed or old.stands_alone is None):
        new = replace(new, stands_alone=(yield from _comes_out_the_same(old, bare)))
    is_bare = is_crowded and bool(new.stands_alone)
    if code or is_bare or not changed or (yield from _comes_out_the_same(old, whole)):
        changed = []
    run = yield from _made_by(new, bare if is_bare else whole)
    try:

        def rebuild() -> Json:
            return _rebuild(uid, old, new, run, changed)

        result: Json = yield from changing(rebuild)
    finally:
        Path(run["path"]).unlink(missing_ok=True)
    return result


def _comes_out_the_same(build: Build, order: Json) -> Waiting[bool]:
    try:
        run = yield from _made_by(build, order)
    except AxiomError:  # If it fails with the new values too, that is reported.
        return False
    Path(run["path"]).unlink(missing_ok=True)
    return has_shapes(build.parts, run["shapes"])


def _with_changes(old: Build, values: Json, code: str | None, call: Call) -> Build:
    if code:
        _checked(given := AdjustableStep("execute_code", {"code": code}), old.seed)
        step = for_keeping(given)
        if private := private_thing_in(step, call.request.permissions.user_words):
            raise AxiomError(f"The code holds {private}, and a build's code is stored in the file. Leave that out.")
        # A model that sends its first script again, with an addition, does not mean to undo what was set since.
        first = {field.name: field.written for field in old.fields(SCHEMAS)} if is_trusted(old) else {}
        unchanged = (field.name for field in step.fields(SCHEMAS) if first.get(field.name) == field.written)
        kept = {name: old.values[name] for name in unchanged if name in old.values}
        old = replace(old, tool=step.tool, arguments=step.arguments, values=kept, stands_alone=None)
    changed = old.current_step(SCHEMAS).with_values(values, SCHEMAS)
    return replace(old, values={field.name: field.written for field in changed.fields(SCHEMAS)})


def _checked(step: AdjustableStep, seed: int) -> Call:
    """Puts the step through the guard, whatever the caller itself is allowed. Returns its call."""
    outer = current_call()
    request = replace(outer.request, permissions=replace(outer.request.permissions, policy=Policy.NORMAL))
    call = Call(request, frozenset(), outer.deadline, seed, time.perf_counter(), as_build=step)
    with running(call):
        find_tool(step.tool).prepare(step.arguments, call)
    if not call.as_build:
        raise AxiomError("A build can use only tools that need nothing but the scene.")
    call.needs_checkpoint, call.continues_in_current_mode = True, False
    return call


def _made_by(build: Build, order: Json) -> Waiting[Json]:
    """Runs the step in the second Blender."""
    outer, step = current_call(), for_keeping(build.current_step(SCHEMAS))
    call = _checked(step, build.seed)
    with in_viewport():
        # Inside a script, what has changed is not the artist's doing, and is nothing for a crash to come back to.
        saved = save_start(outer, is_in_step=bool(outer.baseline))
    outcome: Outcome = yield Rehearsal(step.tool, step.arguments, call, saved, (), order)
    if not outcome.report:
        raise AxiomError(
            f"A rebuild runs on a copy of the file, and cannot because {outcome.doubt}. Nothing was changed."
        )
    outer.report.audit.rehearsed, outer.report.stdout = True, outer.report.stdout or outcome.report.stdout
    if outcome.report.status != "ok":
        outcome.report.hints.append("The build is as it was.")
        raise StepFailed(outcome.report)
    assert outcome.made
    if problem := outcome.made.get("problem"):
        raise AxiomError(f"{problem} The build is as it was.")
    return outcome.made


def _rebuild(uid: int, old: Build, new: Build, run: Json, changed: list[str]) -> Json:
    """`changed` are the inputs without which it no longer comes out the same."""
    found = found_by_uid("objects", {uid})
    if not (found and build_marks.is_part(found[0]) and (instance := Instance.of(found[0])).build == old):
        raise AxiomError("The build was changed or deleted meanwhile, so it was not rebuilt.")
    rebuild, deleted = Rebuild(instance), instance.deleted()
    doubts = []
    if edited := rebuild.edited_by_hand():
        doubts.append(f"Edited by hand, which would be lost: the mesh of {_listed(edited)}.")
    if deleted:
        doubts.append(f"Deleted, and would stay so: {_listed([name_in(key)[1] for key in deleted])}.")
    if changed:
        doubts.append(f"It would come out differently, since this has changed or is gone: {_listed(changed)}.")
    _require_consent(doubts)
    supports = {item.name: part.name for item, part in placing.standing_on(set(instance.objects.values())).items()}
    with Excerpt(Path(run["path"]), [Entry(*entry) for entry in run["entries"]]).opened() as loaded:
        rebuild.take(made := Made(loaded, run["parts"]))
    rebuild.finish()
    losses = [f"{name} ({', '.join(sorted(aspects))})" for name, aspects in sorted(rebuild.lost.items()) if aspects]
    _require_consent([f"Your work on these would be lost: {_listed(losses)}."] if losses else [])
    known = {(entry.kind, entry.name) for entry in old.inputs}
    inputs = new.inputs + [Input(**entry) for entry in run["inputs"] if (entry["kind"], entry["name"]) not in known]
    new = replace(new, inputs=inputs, parts=made.parts, left_out=sorted({*old.left_out, *deleted} & made.parts.keys()))
    trust(new)
    build_marks.write_marks(new, rebuild.parts)
    build_marks.remove_unused_records()
    if made.parts == old.parts:
        note("The parts came out the same. A rebuild repeats nothing that the step did to other things.")
    _warn_of_things_left_behind(supports)
    objects = [item for key, item in rebuild.parts.items() if is_object_key(key)]
    box = world_box(objects)
    values = {field.name: field.written for field in build_marks.fields_of(objects[0])} if objects else {}
    return {"parts": some_names(objects), **(extent(*box) if box else {}), "values": values}


def _warn_of_things_left_behind(supports: dict[str, str]) -> None:
    """A rebuild moves nothing that the artist has not attached."""
    evaluate()
    objects = bpy.data.objects
    for name, support in list(supports.items())[:_MAX_NAMED]:
        if (
            support in objects
            and abs(gap := placing.gap_under(objects[name], objects[support])) > placing.CONTACT_METRES
        ):
            message = (
                f'"{name}" stood on "{support}" and is not parented to it, so it stayed. Move it by {-gap:.3g} m in Z.'
            )
            current_call().warn("left_behind", name, message)


def _require_consent(doubts: list[str]) -> None:
    current_call().require(Approval(LOSS_QUESTION, " ".join(doubts)) if doubts else None)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MAX_NAMED]) + (f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else "")
