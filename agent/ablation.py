"""What a model is given when `axiom eval` has switched some features off, to measure what they are worth."""

from ..core.report import Json
from ..core.wire import Prompt
from ..prompts import read_prompt

_PLAIN_CODE = (
    "Run Python in Blender, with `bpy`. Print to get values back. If it fails, all that it did is undone. "
    "With dry_run, it is only tried on a copy."
)


def system_prompt(prompt: Prompt) -> str:
    return read_prompt("raw.md" if "tools" in prompt.without else "system.md")


def allowed_tools(prompt: Prompt) -> list[Json]:
    allowed = []
    for tool in prompt.tools:
        if tool["name"] == "execute_code":
            allowed.append(tool | {"description": _PLAIN_CODE} if "tools" in prompt.without else tool)
        elif _feature_of(tool) not in prompt.without:
            allowed.append(tool)
    return allowed


def _feature_of(tool: Json) -> str:
    if tool["name"] in ("search_api_docs", "get_api_doc", "search_lessons", "read_lesson"):
        return "docs"
    return "tools"


def filtered_scene(prompt: Prompt) -> Json:
    """The scene's summary, without what points to a tool that the model does not have."""
    if "tools" not in prompt.without:
        return prompt.scene
    more = {"more": prompt.scene["more"].partition(" Filter")[0]} if "more" in prompt.scene else {}
    return {key: value for key, value in prompt.scene.items() if key != "details"} | more


def filtered_report(report: Json, prompt: Prompt) -> Json:
    """The report without the features that are off. A failure with no traceback keeps its hints, its only message."""
    if "hints" in prompt.without and (report["traceback"] or report["status"] == "ok"):
        report = report | {"hints": []}
    if "findings" in prompt.without:
        report = report | {"findings": []}
    return report
