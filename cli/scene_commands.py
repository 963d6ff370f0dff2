"""The commands that need Blender. relay.py starts the Blender that they run in."""

import json
import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ..axiom_addon.bpy_api.check import ApiMistakes
from ..axiom_addon.execution.approval_flow import call_with_approvals
from ..axiom_addon.execution.memory import CallerMemory
from ..axiom_addon.execution.newer_files import newer_blender_of, overwrite_approval, warnings_for_open_file
from ..axiom_addon.execution.pipeline import end_request
from ..axiom_addon.execution.request import CallerOptions, Permissions, Request
from ..axiom_addon.execution.script import check_script
from ..axiom_addon.mcp_host.host import mcp_host
from ..axiom_addon.session import headless
from ..axiom_addon.session.session import Session
from ..axiom_addon.tools import catalog
from ..axiom_addon.worker_link.docs import docs
from ..core.errors import AxiomError
from ..core.report import Json, Report
from ..core.serving import ListenerConfig
from ..core.settings import Settings, load_settings
from ..safety.limits import ScriptSyntaxError
from ..safety.policy import Blocked, Policy
from ..storage import crashes
from .output import DONE, FAILED, WRONG_USAGE, Output, report_text
from .script_files import read_script

_MAX_INPUT_BYTES = 64 * 2**20


@dataclass
class OpenedScene:
    request: Request
    # The command's exit status, which it sets before it leaves the scene.
    status: int = FAILED


@contextmanager
def opened_scene(options: Namespace, output: Output, settings: Settings, *user_words: str) -> Iterator[OpenedScene]:
    """Opens the scene, and saves and renders it afterwards, even after a failure."""
    for target in filter(None, (options.save, options.render)):
        headless.check_writable(target)
    if options.render:
        headless.check_picture(options.render)
    may_replace_newer = options.overwrite_newer or _ask_to_replace_newer(options.save, output)
    headless.open_scene(options.blend)
    request = Request(
        f"axiom {options.command}",
        Permissions(
            Policy(options.policy),
            timeout=options.timeout or settings.timeout_seconds,
            online=True,
            user_words=user_words,
        ),
        CallerOptions(settings.recovery_limit_mb, waits_for_docs=True, waits_for_renders=True, suggests_tools=True),
        memory=CallerMemory(retry_key=f"commands in {Path.cwd()} on {options.blend}"),
    )
    scene = OpenedScene(request)
    try:
        yield scene
    finally:
        end_request(request)
        if options.save and scene.status != DONE and crashes.is_unchanged() and options.save.exists():
            output.note(f"{options.save} stays as it is, since the command failed and changed nothing.")
        elif options.save:
            _save(options.save, output, may_replace_newer=may_replace_newer)
        if options.render:
            headless.render_preview(options.render)
            output.note(f"Rendered {options.render} (a quick preview in Cycles)")


def save_last_good_scene(options: Namespace, output: Output) -> int:
    """Does the saving and the rendering of a command whose first Blender has died."""
    with opened_scene(options, output, load_settings()):
        return DONE


def _ask_to_replace_newer(target: Path | None, output: Output) -> bool:
    """Returns whether the user agreed to replace a newer Blender's file. A refusal raises before any work is done."""
    if not (target and (approval := overwrite_approval(target))):
        return False
    if not output.ask(approval.question, approval.detail):
        raise AxiomError(
            f"{target} is from {newer_blender_of(target)}, and this is Blender {headless.blender_version()}. Saving "
            "over it would lose what this one does not know, so nothing was done. Save under another name, use a "
            "newer Blender with --blender, or agree to the loss with --overwrite-newer."
        )
    return True


def _save(target: Path, output: Output, *, may_replace_newer: bool) -> None:
    newer = not may_replace_newer and newer_blender_of(target)
    path = target.with_stem(f"{target.stem} {datetime.now():%Y-%m-%d %H-%M-%S}") if newer else target
    for warning in headless.save_scene(path):
        output.note(warning)
    if newer:
        raise AxiomError(f"{target} was saved by {newer} meanwhile, and stays as it is. This scene is in {path}.")
    output.note(f"Saved {target}")


def _call(tool: str, arguments: Any, request: Request, output: Output) -> int:
    report = call_with_approvals(
        tool, arguments, request, lambda approval: bool(output.ask(approval.question, approval.detail))
    ).to_json()
    output.result(report, report_text(report))
    return DONE if report["status"] == "ok" else FAILED


def run_command(options: Namespace, output: Output) -> int:
    source = read_script(options.script)
    with opened_scene(options, output, load_settings()) as scene:
        scene.status = _call("execute_code", {"code": source}, scene.request, output)
    return scene.status


def call_command(options: Namespace, output: Output) -> int:
    try:
        given = sys.stdin.buffer.read(_MAX_INPUT_BYTES) if options.arguments == "-" else options.arguments
        arguments = json.loads(given)
        named_paths = tuple(_paths_in(arguments))
    except (ValueError, RecursionError) as error:
        report = Report("error", hints=[f"The arguments are not valid JSON: {error}"]).to_json()
        output.result(report, report_text(report))
        return WRONG_USAGE
    with opened_scene(options, output, load_settings()) as scene:
        scene.request.permissions = replace(scene.request.permissions, relative_to=Path.cwd(), named_paths=named_paths)
        scene.status = _call(options.tool, arguments, scene.request, output)
    return scene.status


def _paths_in(value: Any) -> Iterator[Path]:
    """Yields the paths in a tool's arguments, which count as named by the user, resolved from the working folder."""
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and (key.endswith(("path", "dir")) or os.path.isfile(os.path.expanduser(item))):
                yield Path(os.path.realpath(os.path.expanduser(item)))
            else:
                yield from _paths_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from _paths_in(item)


def check_command(options: Namespace, output: Output) -> int:
    status = DONE
    for name in options.scripts:
        problems: list[Json] = []
        try:
            check_script(read_script(name), Policy(options.policy))
        except Blocked as refusal:
            problems = [{"kind": "safety", "line": found.line, "message": str(found)} for found in refusal.violations]
        except ApiMistakes as error:
            problems = [{"kind": "api", "line": found.line, "message": str(found)} for found in error.mistakes]
        except AxiomError as error:
            line = error.cause.lineno if isinstance(error, ScriptSyntaxError) else None
            problems = [{"kind": "api", "line": line, "message": str(error)}]
        lines = [f"{name}: {problem['message']}" for problem in problems] or [f"{name}: allowed"]
        output.result({"file": name, "allowed": not problems, "problems": problems}, "\n".join(lines))
        status = FAILED if problems else status
    return status


def tools_command(options: Namespace, output: Output) -> int:
    for tool in catalog():
        required = tool["schema"].get("required", ())
        shown = {
            name: f"{name}={'|'.join(schema['enum'])}" if "enum" in schema else name
            for name, schema in tool["schema"]["properties"].items()
        }
        parameters = ", ".join(text if name in required else f"[{text}]" for name, text in shown.items())
        output.result(tool, f"{tool['name']}({parameters})\n    {tool['description']}")
    return DONE


def mcp_host_command(options: Namespace, output: Output) -> int:
    """Runs the Blender of `axiom mcp --headless`, until standard input closes."""
    named = [str(path) for path in (*options.allow_path, options.save, options.render) if path]
    with opened_scene(options, output, load_settings(), *named) as scene:
        request = scene.request
        for finding in warnings_for_open_file().values():
            output.note(finding.message)
        mcp_host.call_queue().template = replace(request, options=replace(request.options, waits_for_renders=False))
        mcp_host.listen_now(ListenerConfig(options.port, options.bridge_port, str(options.host_in)))
        # A read of sys.stdin would hold its lock while the interpreter exits.
        (waiting := threading.Thread(target=os.read, args=(0, 1), daemon=True)).start()
        while waiting.is_alive():
            mcp_host.tick(wait=0.05)
        mcp_host.listen(ListenerConfig())
        scene.status = DONE
    return scene.status


def wait_for_docs(output: Output) -> None:
    docs.prepare()
    session = Session(lambda event: output.note(event["text"]))
    while docs.progress:
        output.progress(*docs.progress)
        docs.advance(0.2)
        session.tick(wait=0.05)


def search_command(options: Namespace, output: Output) -> int:
    wait_for_docs(output)
    if options.query == "-":
        lines = (line.decode("utf-8-sig", errors="replace").strip() for line in sys.stdin.buffer)
        queries: Iterator[str] = filter(None, lines)
    else:
        queries = iter([options.query])
    for query in queries:
        found = docs.search(query, options.k, wait=True)
        hits = [f"{hit['symbol']}\n    " + hit["text"].replace("\n", "\n    ") for hit in found["hits"]]
        output.result(found, "\n".join(hits) or f"Nothing matches {query!r}.")
    return DONE
