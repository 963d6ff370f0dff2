"""A conversation as a document, and as a script that builds the same thing without Axiom."""

import base64
import io
import re
import textwrap
import zipfile
from collections.abc import Sequence

from ..core.errors import AxiomError
from ..core.home import PACKAGE_ROOT
from ..core.markdown import fenced
from .entries import Entry, Exchange
from .step_source import source_of

_TOOL_FILES = (
    "__init__.py",
    "core/*.py",
    "safety/*.py",
    "storage/*.py",
    "transcript/*.py",
    "assets/*.py",
    "axiom_addon/**/*.py",
    "data/*.json",
    "data/*.toml",
)
_NOT_EXPORTED = {
    "it works on a project's folder, which has moved on since": """create_generation_project add_generation_stages
        run_generation_project open_generation_project create_checkpoint rollback_checkpoint create_render_review_bundle
        record_visual_review register_visual_reference read_project_image execute_review_refinements""",
    "it needs Axiom itself": """search_api_docs get_api_doc find_tools search_lessons read_lesson save_lesson
        save_recipe capture_workflow_snapshot knowledge_stats search_assets get_asset_info download_asset
        analyze_render_quality compare_renders""",
    "it is about that conversation only": "get_cut_result monitor_render cancel_render look",
    "it would close your file": "open_file new_file",
}
# The tools that an exported script cannot run, each with the sentence that says so.
LEFT_OUT = {name: f"{name} is left out: {why}." for why, names in _NOT_EXPORTED.items() for name in names.split()}
_SCRIPT = '''\
"""Exported from Axiom. Run it in Blender, from the scene that the conversation started with. No guard applies."""

import bpy

STEPS = [
{steps}]
{tools}
for step in STEPS:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    exec(step, {{"__name__": "__main__", "bpy": bpy{names}}})
'''
_TOOLS = '''
# The steps call Axiom's tools, so a zip of their source follows, in base64. Its licence is GPL-3.0-or-later.
TOOLS_SOURCE = """
{archive}"""

import base64, importlib, io, sys, tempfile, types, zipfile

for name in [name for name in sys.modules if name.startswith("axiom_exported.")]:  # From an earlier run.
    del sys.modules[name]
package = sys.modules["axiom_exported"] = types.ModuleType("axiom_exported")
package.folder = tempfile.TemporaryDirectory()
package.__path__ = [package.folder.name]
zipfile.ZipFile(io.BytesIO(base64.b64decode(TOOLS_SOURCE))).extractall(package.folder.name)
tools = sys.modules["tools"] = importlib.import_module("axiom_exported.axiom_addon.tools.standalone").tools()
'''


def as_markdown(exchanges: Sequence[Exchange]) -> str:
    parts = []
    for exchange in exchanges:
        parts += [
            "## You" + " (reverted)" * exchange.is_reverted,
            textwrap.indent(exchange.prompt, "> ", lambda _: True),
        ]
        parts += [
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
        return "\n\n".join(filter(None, (title, code, output and fenced(output, "text"), "\n".join(findings))))
    if entry.kind in ("reply", "reasoning"):
        return entry.text.strip() if entry.kind == "reply" else ""
    return f"**{entry.kind.title()}:** {_escaped(entry.text)}"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>])", r"\\\1", " ".join(text.split()))


def as_script(exchanges: Sequence[Exchange]) -> str:
    """The steps that changed the scene and were not reverted. Each has a namespace of its own, as it had in Axiom."""
    parts, uses_tools = [], False
    for exchange in (exchange for exchange in exchanges if exchange.changing_steps and not exchange.is_reverted):
        parts += [f"    # {line}\n" for line in textwrap.wrap(_printable(exchange.prompt), 110, max_lines=5)]
        for step in (step for step in exchange.changing_steps if not step.get("is_undone")):
            source = source_of(step["tool"], step["args"])
            named = dict.fromkeys(re.findall(r"\btools\.(\w+)\(", source))
            parts += [f"    # {LEFT_OUT[name]}\n" for name in named if name in LEFT_OUT]
            if step["tool"] in LEFT_OUT:
                continue
            uses_tools |= bool(re.search(r"\btools\b", source))
            is_plain = "'''" not in source and "\r" not in source
            parts.append(f"    r'''\n{source}\n''',\n" if is_plain else f"    {source!r},\n")
    if not parts:
        raise AxiomError("No step of this conversation changed the scene, so there is no script to export.")
    tools = _TOOLS.format(archive=_tools_archive()) if uses_tools else ""
    return _SCRIPT.format(steps="".join(parts), tools=tools, names=', "tools": tools' * uses_tools)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _tools_archive() -> str:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(path for pattern in _TOOL_FILES for path in PACKAGE_ROOT.glob(pattern)):
            if path.parent.name != "ui":
                archive.write(path, path.relative_to(PACKAGE_ROOT))
    return base64.encodebytes(content.getvalue()).decode()
