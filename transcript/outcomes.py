"""The parts of a tool's result that the user is shown as well: the difference of an edit, and a batch's table."""

from typing import Any

from ..core.report import Json
from .step_source import calls_in


def _results_of(step: Json, *tools: str) -> list[Json]:
    """By the tool that gave them, since a script could make its own result look like one."""
    calls = calls_in(step) if step["status"] == "ok" else []
    return [call.result for call in calls if call.tool in tools and isinstance(call.result, dict)]


def difference_in(step: Json) -> str:
    return "\n".join(filter(None, (each.get("difference") for each in _results_of(step, "edit_text", "test_addon"))))


def batch_in(step: Json) -> dict[str, Any] | None:
    for result in _results_of(step, "run_on_files"):
        if result.keys() >= {"files", "file_count", "report"}:  # A long result is cut.
            rows = [
                [row["file"], row["status"], row.get("summary", "")] for row in result["files"] if isinstance(row, dict)
            ]
            return {"rows": rows, "file_count": result["file_count"], "report": result["report"]}
    return None
