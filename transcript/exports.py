"""A conversation as a Markdown document, and as a Python script that builds the same scene."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence

from ..core.errors import AxiomError
from ..core.markdown import fenced
from ..core.report import Json
from .entries import Entry, Exchange, marks_taken_back
from .plain_bpy import NeedsAxiom, PlainBpy
from .script_header import header_for
from .script_steps import ScriptStep
from .step_source import StoredCall, calls_in, format_call, source_of

_REASONS_TO_LEAVE_OUT = {
    "it works on a project's folder, which has moved on since": """create_generation_project add_generation_stages
        run_generation_project open_generation_project create_checkpoint rollback_checkpoint create_render_review_bundle
        record_visual_review register_visual_reference read_project_image execute_review_refinements""",
    "it has added to Axiom's lessons already": "save_lesson save_recipe capture_workflow_snapshot",
    "it is about that conversation only": """get_cut_result monitor_render cancel_render look diagnose_render
        find_in_interface undo_step""",
    "it works on add-ons or other files, and not on the scene": """test_addon read_addon install_addon remove_addon
        save_addon run_on_files try_text""",
    "it would close your file": "open_file new_file",
}
# The tools that an exported script does not run, each with the sentence that says so.
LEFT_OUT = {
    name: f"{name} is left out: {why}." for why, names in _REASONS_TO_LEAVE_OUT.items() for name in names.split()
}
# More calls than this from one batch run as one step, since each step costs an undo push and a look at the whole file.
_MAX_SEPARATE_CALLS = 5


def as_markdown(exchanges: Sequence[Exchange]) -> str:
    parts = []
    for exchange in exchanges:
        parts += [
            "## You (reverted)" if exchange.is_reverted else "## You",
            textwrap.indent(exchange.prompt, "> ", lambda _: True),
            f"## Axiom ({exchange.model})" if exchange.model else "## Axiom",
            *map(_markdown_of, exchange.entries),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_of(entry: Entry) -> str:
    if step := entry.step:
        output = "\n".join(filter(None, (step["stdout"], step["traceback"], *step["hints"])))
        findings = [f"- {_escaped(finding['message'])}" for finding in step["findings"]]
        title = f"**{'Step' if entry.kind == 'step' else 'Failed step'}:** {_escaped(entry.text)}"
        code = fenced(source_of(step["tool"], step["args"]))
        return "\n\n".join(filter(None, (title, code, fenced(output, "text") if output else "", "\n".join(findings))))
    if entry.kind in ("reply", "reasoning"):
        return entry.text.strip() if entry.kind == "reply" else ""
    return f"**{'You' if entry.kind == 'prompt' else entry.kind.title()}:** {_escaped(entry.text)}"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>])", r"\\\1", " ".join(text.split()))


def as_script(exchanges: Sequence[Exchange]) -> str:
    """Returns the steps that changed the scene and were not taken back, as Python.

    The script is plain bpy if every step can be. Otherwise all its tool calls go to the installed Axiom.
    """
    try:
        return _ScriptWriter(PlainBpy()).write(exchanges)
    except NeedsAxiom:
        return _ScriptWriter(None).write(exchanges)


class _ScriptWriter:
    def __init__(self, plain: PlainBpy | None) -> None:
        """With no `plain`, tool calls go to Axiom."""
        self._plain = plain
        self._follows_script = False
        # Whether a step rebuilds something. What adds objects then goes through Axiom whole, to be the same build.
        self._needs_builds = False
        # The code that may call the header's helpers. A model's script may have its own functions of the same names.
        self._helper_calls: list[str] = []

    def write(self, exchanges: Sequence[Exchange]) -> str:
        sections, taken_back = [], marks_taken_back(exchanges)
        calls = (call for exchange in exchanges for step in exchange.changing_steps for call in calls_in(step))
        self._needs_builds = any("edit_build" in source_of(call.tool, call.arguments) for call in calls)
        for exchange in exchanges:
            # A step with no `mark` is in no file, so only the conversation says whether it was taken back.
            steps = [step for step in exchange.changing_steps if not step.get("is_undone")]
            steps = [step for step in steps if "mark" in step or taken_back.isdisjoint(step.get("marks", ()))]
            if steps and not exchange.is_reverted:
                lines = [f"# {line}" for line in textwrap.wrap(_printable(exchange.prompt), 110, max_lines=5)]
                lines += [line for step in steps for line in self._lines_of(step)]
                sections.append("\n".join(lines).removesuffix("\n"))
        if not sections:
            raise AxiomError("No step of this conversation changed the scene, so there is no script to export.")
        header = header_for("\n".join(self._helper_calls), needs_axiom=not self._plain)
        return f"{header}\n\n\n" + "\n\n".join(sections) + "\n"

    def _lines_of(self, step: Json) -> Iterator[str]:
        calls = calls_in(step)
        if not (self._needs_builds and step["changes"]["added"]) or any(call.tool in LEFT_OUT for call in calls):
            return self._step_lines(calls)
        if self._plain:
            raise NeedsAxiom
        if len(calls) > 1:
            steps = [{"tool": call.tool, "args": call.arguments} for call in calls]
            return iter([format_call("tools.run_batch", steps=steps)])
        code = source_of(calls[0].tool, calls[0].arguments)
        if calls[0].tool != "execute_code":
            return iter([code])
        is_plain = "'''" not in code and code.replace("\n", "").isprintable()
        return iter([f"tools.execute_code(r'''\n{code}\n''')" if is_plain else f"tools.execute_code({code!r})"])

    def _step_lines(self, calls: list[StoredCall]) -> Iterator[str]:
        for is_script, group in itertools.groupby(calls, lambda call: call.tool == "execute_code"):
            if is_script:
                for call in group:
                    yield from self._script_lines(call)
            else:
                yield from self._tool_lines(list(group))
            self._follows_script = is_script

    def _script_lines(self, call: StoredCall) -> Iterator[str]:
        script = ScriptStep(source_of(call.tool, call.arguments))
        if self._plain:
            if script.uses_tools:
                raise NeedsAxiom
            self._plain.forget_objects()
        if call.arguments.get("needs_files"):
            yield "# This step was allowed to read and write any file."
        named = dict.fromkeys(re.findall(r"\btools\.(\w+)\(", script.source))
        yield from (f"# {LEFT_OUT[name]}" for name in named if name in LEFT_OUT)
        self._helper_calls.append(script.opening())
        yield script.as_code() + "\n"

    def _tool_lines(self, calls: list[StoredCall]) -> Iterator[str]:
        yield from (f"# {LEFT_OUT[call.tool]}" for call in calls if call.tool in LEFT_OUT)
        calls = [call for call in calls if call.tool not in LEFT_OUT]
        if self._follows_script:
            yield "begin_step()"
        if self._plain:
            lines = [self._plain.code_for(call) for call in calls]
            self._helper_calls += lines
        else:
            lines = [source_of(call.tool, call.arguments) for call in calls]
            if len(lines) > _MAX_SEPARATE_CALLS:
                lines = ["@tools.step()", "def step():", textwrap.indent("\n".join(lines), "    ") + "\n"]
        yield from lines


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
