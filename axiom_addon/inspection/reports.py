"""Blender's own log, as the Info editor shows it: its messages, and the operators and settings that the artist used."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from typing import Any, NamedTuple

import bpy

from ...safety.credentials import without_credentials
from .report_memory import read_reports

_READ_AT_ONCE = 200
# A message further back than this is no longer what the artist has just seen.
_RECENT = 5
_MAX_CHARACTERS = 2_000
_ABOUT_AXIOM = re.compile(r"bpy\.ops\.axiom\.|bpy\.data\.window_managers\[.*\]\.axiom_|bpy\.context\.preferences\.")
# Blender's own settings that hold text and have "key" in their names. Any other may be an add-on's.
_HARMLESS = (
    "active_keyconfig|auto_keying_mode|key_action|key_insert_channels|key_modifier|keyframe|keyframe_type"
    "|keyframe_new_handle_type|keyframe_new_interpolation_type|onion_keyframe_type|sort_key"
)
_SECRET = rf"\b(?!(?:{_HARMLESS})\b)\w*(?:key|token|secret|passw|proxy|credential)\w*"
SECRET_NAME = re.compile(_SECRET, re.IGNORECASE)
_SECRET_VALUE = re.compile(rf"""({_SECRET}["'\]]*\s?=\s?)(["'])(?:\\.|(?!\2).)*\2?""", re.IGNORECASE)

# The reports that Axiom's own calls have left.
_own: set[int] = set()
# The last report from before the open file, and the last problem that the artist has dismissed or asked about.
_end_of_last_file: int | None = None
_dealt_with: int | None = None


class BlenderReport(NamedTuple):
    key: int
    # "error", "warning", "info", "operator" or "property".
    kind: str
    text: str


def _newest_first() -> Iterator[BlenderReport]:
    manager: Any = bpy.data.window_managers[0]
    if not hasattr(manager, "reports"):
        yield from map(BlenderReport._make, read_reports(manager))
        return
    for end in range(len(manager.reports), 0, -_READ_AT_ONCE):
        for report in reversed(manager.reports[max(end - _READ_AT_ONCE, 0) : end]):
            yield BlenderReport(report.session_uid, report.type.partition("_")[0].lower(), report.message)


@contextmanager
def as_axioms_own() -> Iterator[None]:
    """What Blender logs meanwhile is not the artist's doing."""
    last = next(_newest_first(), None)
    try:
        yield
    finally:
        _own.update(report.key for report in takewhile(lambda report: report != last, _newest_first()))


def start_afresh() -> None:
    """Blender keeps its log when another file is opened, where it would mislead."""
    global _end_of_last_file
    _end_of_last_file = next((report.key for report in _newest_first()), None)
    _own.clear()


def latest_reports(count: int) -> list[BlenderReport]:
    """Newest first, without Axiom's own, and without the text of any setting that may be a key."""
    of_this_file = takewhile(lambda report: report.key != _end_of_last_file, _newest_first())
    kept = (r for r in of_this_file if r.key not in _own and not _ABOUT_AXIOM.match(r.text))
    # A traceback ends with its cause.
    return [report._replace(text=_without_keys(report.text)[-_MAX_CHARACTERS:]) for report in islice(kept, count)]


def _without_keys(text: str) -> str:
    return without_credentials(_SECRET_VALUE.sub(r"\1'...'", text[: 10 * _MAX_CHARACTERS]))


def recent_problem() -> BlenderReport | None:
    """The error or warning that Blender has just shown, if there is one."""
    newer = takewhile(lambda report: report.key != _dealt_with, latest_reports(_RECENT))
    return next((report for report in newer if report.kind in ("error", "warning")), None)


def note_dealt_with(problem: BlenderReport) -> None:
    global _dealt_with
    _dealt_with = problem.key
