"""A report as the sidebar's model gets it. It is sent again with every later reply, so it says nothing twice."""

from typing import Any

from ..core.report import Json

# The rest of the audit is for the user and the log.
_AUDIT_FIELDS = ("rules_hit", "dry_run")


def for_model(report: Json, arguments: Json) -> Json:
    short = report | {
        "result": _without_echoes(report["result"], arguments),
        "changes": {name: value for name, value in report["changes"].items() if value and name != "types"},
        "audit": {name: value for name in _AUDIT_FIELDS if (value := report["audit"].get(name))},
    }
    # A result of 0 or false is an answer.
    return {name: value for name, value in short.items() if value or (name == "result" and value is not None)}


def _without_echoes(result: Any, arguments: Any) -> Any:
    """Leaves out each field that came out as the call gave it, but for the name, which says what the rest is about."""
    match result, arguments:
        case {"steps": list(results)}, {"steps": list(steps)} if len(results) == len(steps):
            given = (step.get("args") if isinstance(step, dict) else None for step in steps)
            return result | {"steps": list(map(_without_echoes, results, given))}
        case dict(), dict():
            echoes = {name for name, value in arguments.items() if value is not None and result.get(name) == value}
            return {name: value for name, value in result.items() if name == "name" or name not in echoes}
    return result
