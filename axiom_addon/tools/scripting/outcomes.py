"""How the tools for scripts and add-ons report a check and a test."""

from ....core.report import Json
from ...bpy_api.porting.review import review
from ...execution.call import Call

_MAX_LISTED = 80


def listing(mistakes: list[str]) -> Json:
    rest = len(mistakes) - _MAX_LISTED
    more = [f"And {rest:,} more, which are listed once these are mended."] if rest > 0 else []
    return {"to_change": [*mistakes[:_MAX_LISTED], *more]}


def to_change_in(source: str) -> Json:
    return listing(list(map(str, review(source))))


def verdict_of(name: str, found: Json, call: Call) -> Json:
    """A test that finds faults has still done its job, so the call succeeds. The warning is for the panel."""
    faults = [*found["problems"], *found.get("left_behind", ()), *found.get("manifest", ())]
    passes = found["loads"] and not faults
    if faults:
        call.warn("test_failed", name, f"{name} failed its test on a copy.")
    elif not passes:
        call.warn("not_tested", name, f"{name} could not be tested. {found['not_tested'][0]}")
    return {"passes": passes} | {
        key: value for key, value in found.items() if value and key not in ("loads", "classes")
    }
