"""Shorthands for calling Axiom and for acting as the user."""

import textwrap

import axiom.axiom_addon.tools  # noqa: F401 - importing it registers the tools.
import bpy
from axiom.axiom_addon.execution.approval_flow import call_with_approvals
from axiom.axiom_addon.execution.memory import CallerMemory
from axiom.axiom_addon.execution.pipeline import call_tool, end_request
from axiom.axiom_addon.execution.request import CallerOptions, Permissions, Request
from axiom.safety.policy import Policy

from .fingerprint import fingerprint

# A test is one caller, however many requests it makes. conftest.py gives each its own.
memory = CallerMemory()


def call(tool, /, *, request=None, named_paths=(), rehearses=False, **arguments):
    """Here and in `run`, a step is not rehearsed unless a test asks, so that a failure tests the real rollback."""
    words = tuple(map(str, named_paths))
    options = CallerOptions(waits_for_docs=True, waits_for_renders=True, rehearses=rehearses)
    made = request or Request("test", Permissions(user_words=words), options, memory)
    report = call_tool(tool, arguments, made).to_json()
    if not request:
        end_request(made)
    return report


def agreeing(tool, /, **arguments):
    """Says yes to all that the call asks. Returns its report and the questions' details."""
    asked = []
    request = Request("test", options=CallerOptions(rehearses=False), memory=memory)
    report = call_with_approvals(tool, arguments, request, lambda approval: not asked.append(approval.detail))
    end_request(request)
    return report.to_json(), asked


def succeed(tool, /, **arguments):
    report = call(tool, **arguments)
    assert report["status"] == "ok", report
    return report["result"]


def run(code, policy="normal", *, timeout=30, user_words=(), named_paths=(), caller=None, **options):
    permissions = Permissions(Policy(policy), timeout=timeout, user_words=user_words, named_paths=named_paths)
    request = Request("test", permissions, CallerOptions(**{"rehearses": False} | options), caller or memory)
    report = call("execute_code", request=request, code=textwrap.dedent(code))
    end_request(request)
    return report


def warnings_in(report):
    """A report's warnings, and its unfinished checks, which could hide a warning."""
    return [f for f in report["findings"] if f["severity"] == "warning" or f["code"] == "unchecked"]


def names():
    return sorted(bpy.data.objects.keys())


def user_adds(name, *, push=True):
    bpy.context.scene.collection.objects.link(bpy.data.objects.new(name, None))
    if push:
        bpy.ops.ed.undo_push(message=f"User adds {name}")


def user_selects(*wanted):
    """Selects objects and pushes an undo step, as a click does. The first object becomes active."""
    for item in bpy.context.view_layer.objects:
        item.select_set(item.name in wanted)
    bpy.context.view_layer.objects.active = bpy.data.objects[wanted[0]] if wanted else None
    bpy.ops.ed.undo_push(message="Select")


def selection():
    objects = bpy.context.view_layer.objects
    return sorted(objects.selected.keys()), objects.active and objects.active.name


def undo():
    return bpy.ops.ed.undo.poll() and bool(bpy.ops.ed.undo())


def redo():
    return bpy.ops.ed.redo.poll() and bool(bpy.ops.ed.redo())


def done(tool, /, **arguments):
    """The result of a call that worked and raised no warning."""
    report = call(tool, **arguments)
    assert (report["status"], warnings_in(report)) == ("ok", []), report
    return report["result"]


def refused(tool, /, **arguments):
    """The message of a call that failed cleanly: with no traceback, and with the scene whole."""
    before = fingerprint()
    report = call(tool, **arguments)
    assert report["status"] in ("error", "blocked"), report
    assert (report["traceback"], fingerprint() == before) == (None, True), report
    return " ".join(report["hints"])
