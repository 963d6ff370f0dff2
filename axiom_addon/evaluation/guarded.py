"""Running a script that the model has repaired. A model wrote it, so even a judge runs it only behind the guard."""

from ...core.report import summarize
from ..execution import scripting  # noqa: F401 - importing it registers execute_code.
from ..execution.pipeline import call_tool, end_request
from ..execution.request import CallerOptions, Request
from .task import require


def run_guarded(code: str) -> None:
    request = Request("axiom eval", options=CallerOptions(is_evaluation=True, saves_steps=False))
    report = call_tool("execute_code", {"code": code}, request)
    end_request(request)
    require(report.status == "ok", f"The script fails: {summarize(report.to_json())}")
