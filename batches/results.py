"""What became of each file of a batch, as rows for a table and as JSON. docs/batches.md describes a row."""

import json
from collections import Counter
from pathlib import Path

from ..core.home import write_atomically
from ..core.report import Json, describe_changes
from ..storage.records import writing_to
from .plan import Plan

FORMAT_VERSION = 1
# These call for the user's attention, and make the command's exit status 1.
TROUBLE = ("failed", "has_problems", "not_run")
_SUMMARY_CHARACTERS = 200
_NAMED = 10
_ABOUT_LINKS = ("links", "gone")


class Results:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.rows: dict[Path, Json] = {}

    def row_for(self, file: Path, answer: Json) -> Json:
        if "error" in answer:
            status, summary = "failed", answer["error"]
        elif self._plan.work.check:
            status = "passed" if answer["result"]["passes"] else "has_problems"
            warned = (problem["code"] for problem in answer["result"]["problems"] if problem["severity"] == "warning")
            summary = ", ".join(dict.fromkeys(warned))
        else:
            status = "changed" if answer.get("changes") else "unchanged"
            said = answer.get("stdout") if answer.get("result") is None else answer["result"]
            said = said if isinstance(said, str | None) else json.dumps(said, ensure_ascii=False)
            summary = _described(answer.get("changes") or {}) or said or ""
        summary = " ".join(summary.split())
        if status != "failed" and len(summary) > _SUMMARY_CHARACTERS:
            summary = f"{summary[:_SUMMARY_CHARACTERS]}…"
        known = {key: value for key, value in answer.items() if value or (key == "result" and value is not None)}
        return {"file": self._plan.name_of(file), "status": status, "summary": summary, **known}

    def add(self, file: Path, answer: Json) -> Json:
        self.rows[file] = self.row_for(file, answer)
        return _public(self.rows[file])

    def add_earlier(self, file: Path, row: Json) -> Json:
        self.rows[file] = row | {"file": self._plan.name_of(file), "is_from_earlier_run": True}
        return _public(self.rows[file])

    def warn_of_broken_links(self) -> None:
        """A file finds what it links by name. Copies go on linking the originals, so only work in place breaks that."""
        for row in self.rows.values() if self._plan.is_in_place else ():
            for library, names in row.get("links", {}).items():
                if lost := sorted(set(names).intersection(self.rows.get(Path(library), {}).get("gone", ()))):
                    named = ", ".join(lost[:_NAMED])
                    message = (
                        f"It links {named} from {Path(library).name}, where that has now been renamed or "
                        "removed, so the link is broken. That file's backup has the old names."
                    )
                    row["warnings"] = [message, *row.get("warnings", ())]

    def all_rows(self) -> list[Json]:
        """In the plan's order, with the files that were not reached."""
        return [
            _public(self.rows.get(file) or {"file": self._plan.name_of(file), "status": "not_run", "summary": ""})
            for file in self._plan.files
        ]

    def overview(self) -> Json:
        return {
            "folder": str(self._plan.root),
            "output": self._plan.output and str(self._plan.output),
            "counts": dict(Counter(row["status"] for row in self.all_rows())),
            "from_earlier_run": sum("is_from_earlier_run" in row for row in self.rows.values()),
        }

    def write(self, path: Path) -> None:
        content = {"version": FORMAT_VERSION, **self.overview(), "files": self.all_rows()}
        with writing_to(path):
            write_atomically(path, json.dumps(content, indent=1))


def _public(row: Json) -> Json:
    return {key: value for key, value in row.items() if key not in _ABOUT_LINKS}


def _described(changes: Json) -> str:
    aspects = sorted({aspect for each in changes.get("details", {}).values() for aspect in each})
    return describe_changes(changes, shown=3) + (f" ({', '.join(aspects[:_NAMED])})" if aspects else "")
