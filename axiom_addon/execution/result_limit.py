"""Cuts a result down to its caller's size limit, and keeps the whole of the last one for `get_cut_result`."""

import json

from ...core.errors import AxiomError
from ...core.report import Json, Report
from ...safety.truncation import cut_to
from .memory import CallerMemory

_PAGE_CHARACTERS = 4_000  # Even at four bytes each, a page is within any caller's limit.


def cap_result(report: Report, limit: int, memory: CallerMemory) -> None:
    whole, report.result = report.result, cut_to(report.result, limit)
    if report.result is not whole:
        memory.cut_result = json.dumps(whole, ensure_ascii=False)
        report.hints.append(
            f"The result has {len(memory.cut_result):,} characters, and was cut. Ask for less with a filter or a "
            "limit, or read all of it with get_cut_result."
        )


def page_of_last_cut(offset: int, memory: CallerMemory) -> Json:
    if not (whole := memory.cut_result):
        raise AxiomError("No result has been cut.")
    end = offset + _PAGE_CHARACTERS
    return {"text": whole[offset:end], "next_offset": end if end < len(whole) else None}
