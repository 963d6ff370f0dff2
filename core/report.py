"""The report that every script and tool call gives, whoever made the call."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Status = Literal["ok", "error", "blocked", "timeout"]
Json = dict[str, Any]

MAX_LISTED_CHANGES = 200


@dataclass
class Changes:
    """What a step changed. Objects are listed by name, and other data as "Material: Red"."""

    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    modified: dict[str, list[str]] = field(default_factory=dict)
    # The type of each object, such as "MESH".
    types: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.modified)

    def labels(self) -> set[str]:
        return {*self.added, *self.removed, *self.modified}

    def to_json(self) -> Json:
        lists = {"added": self.added, "removed": self.removed, "modified": list(self.modified)}
        content: Json = {key: names[:MAX_LISTED_CHANGES] for key, names in lists.items()}
        if self.modified:
            content["details"] = {name: self.modified[name] for name in content["modified"]}
        if types := {name: self.types[name] for key in lists for name in content[key] if name in self.types}:
            content["types"] = types
        if omitted := {key: len(names) - len(content[key]) for key, names in lists.items() if names != content[key]}:
            content["omitted"] = omitted
            content["more"] = "get_scene_diff lists them all, a page at a time."
        return content


@dataclass
class Finding:
    code: str
    severity: Literal["info", "warning"]
    subject: str
    message: str


@dataclass
class Audit:
    policy: str = "normal"
    elapsed_ms: int = 0
    # The part of elapsed_ms spent in Blender's own evaluation, undo system and file writing.
    blender_ms: int = 0
    rules_hit: list[str] = field(default_factory=list)
    bypass: bool = False
    undo_step: str | None = None
    recovery_copy: str | None = None
    # Whether the step was first tried in a second Blender, on a copy of the file. If a script was not, why.
    rehearsed: bool = False
    not_rehearsed_because: str | None = None
    # Whether the report says what would happen, and nothing did.
    dry_run: bool = False


@dataclass
class Report:
    status: Status = "ok"
    result: Any = None
    stdout: str = ""
    traceback: str | None = None
    hints: list[str] = field(default_factory=list)
    rolled_back: bool = False
    changes: Changes = field(default_factory=Changes)
    findings: list[Finding] = field(default_factory=list)
    audit: Audit = field(default_factory=Audit)
    # JPEG files, in base64, for a model that can see.
    pictures: list[str] = field(default_factory=list)
    # What happened, for the step's line: see transcript/headlines.py. A model is not sent them.
    deeds: list[Json] = field(default_factory=list)

    @classmethod
    def from_fields(cls, fields: Json) -> "Report":
        """The reverse of `dataclasses.asdict`."""
        findings = [Finding(**finding) for finding in fields["findings"]]
        parts: Json = {"changes": Changes(**fields["changes"]), "findings": findings, "audit": Audit(**fields["audit"])}
        return cls(**fields | parts)

    def to_json(self) -> Json:
        content = {**asdict(self), "changes": self.changes.to_json()}
        del content["deeds"]
        return {key: value for key, value in content.items() if value or key != "pictures"}


def compact_json(content: object) -> str:
    """JSON for a model, which pays for every space and escape."""
    return json.dumps(content, ensure_ascii=False, separators=(",", ":"))


def summarize(report: Json) -> str:
    """One line: what changed, or why nothing did."""
    if report["status"] != "ok":
        causes = (report.get("traceback") or "").strip().splitlines()[-1:] or report.get("hints") or [report["status"]]
        return str(causes[0])
    changes = describe_changes(report["changes"])
    return f"only tried: {changes or 'no change'}" if report.get("audit", {}).get("dry_run") else changes


def describe_changes(changes: Json, shown: int = 4) -> str:
    parts = []
    for verb in ("added", "removed", "modified"):
        if names := changes.get(verb):
            more = len(names[shown:]) + changes.get("omitted", {}).get(verb, 0)
            parts.append(f"{verb} {', '.join(names[:shown])}" + (f" and {more} more" if more else ""))
    return "; ".join(parts)
