"""Counts scripts' errors by fingerprint, and remembers the repairs that worked. Each has a file of its own."""

import difflib
import hashlib
import json
import re
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from .home import write_atomically
from .lesson_format import as_markdown, fenced, knowledge_folder

FORMAT_VERSION = 1
DRAFT_AFTER = 3
MAX_RECORDS = 2_000
_REPAIR_WITHIN_SECONDS = 1_800
_MAX_COMPARED_LINES = 1_000
_MAX_REPAIR_LINES = 8
_MAX_TEXT = 300
# Below this, the next script is other work and no repair.
_MIN_LIKENESS = 0.5


@dataclass
class Record:
    fingerprint: str
    error: str
    blender: str
    count: int = 0
    failing: str = ""
    repair: str = ""
    version: int = FORMAT_VERSION


def _folder() -> Path:
    return knowledge_folder() / "errors"


def _last_failure() -> Path:
    return _folder() / "last-failure"


def fingerprint(error: str, blender: str) -> str:
    """The same mistake, whatever the line, the numbers, or the list of choices in this scene."""
    plain = re.sub(r"0x[0-9a-f]+|\b\d+(\.\d+)?\b|(?<=not found in ).*", "#", error[:2000])
    return hashlib.sha256(f"{blender} {plain}".encode(errors="replace")).hexdigest()[:12]


def _read(name: str) -> Record | None:
    try:
        record = Record(**json.loads((_folder() / f"{name}.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return record if isinstance(record.count, int) and record.fingerprint == name else None


def records() -> list[Record]:
    return list(filter(None, (_read(path.stem) for path in _folder().glob("*.json"))))


def _write(record: Record) -> None:
    write_atomically(_folder() / f"{record.fingerprint}.json", json.dumps(asdict(record)))


def _draft(record: Record) -> Path:
    return knowledge_folder() / "drafts" / f"{record.fingerprint}.md"


def _write_draft(record: Record) -> None:
    body = f"Met {DRAFT_AFTER} times on Blender {record.blender}.\n\n{fenced(record.failing)}"
    text = as_markdown(record.error[:120], body, fingerprint=record.fingerprint)
    write_atomically(_draft(record), text + _repair_text(record))


def _repair_text(record: Record) -> str:
    return f"\nA repair that worked:\n\n{fenced(record.repair, 'diff')}\n" if record.repair else ""


def note_failure(errors: list[tuple[int, str]], script: str, blender: str) -> list[Record]:
    """`errors` are each a line's number and what went wrong there."""
    lines, noted = script.splitlines(), {}
    for line, error in errors:
        if (name := fingerprint(error, blender)) not in noted:
            record = _read(name) or Record(name, error[:_MAX_TEXT], blender)
            record.count += 1
            record.failing = "".join(lines[line - 1 : line]).strip()[:_MAX_TEXT]
            _write(record)
            if record.count == DRAFT_AFTER and not _draft(record).exists():  # Once, so a deleted draft stays deleted.
                _write_draft(record)
            noted[name] = (line, record)
    last = {
        "time": time.time(),
        "lines": lines[:_MAX_COMPARED_LINES],
        "errors": {name: line for name, (line, _) in noted.items()},
    }
    write_atomically(_last_failure(), json.dumps(last))
    if any(record.count == 1 for _, record in noted.values()):
        _forget_oldest()
    return [record for _, record in noted.values()]


def _forget_oldest() -> None:
    if len(paths := list(_folder().glob("*.json"))) > MAX_RECORDS:
        for path in sorted(paths, key=lambda path: path.stat().st_mtime)[: MAX_RECORDS // 10]:
            path.unlink(missing_ok=True)


def note_success(script: str) -> None:
    """A script that works, and is the last one that failed with the failing line changed, is its repair."""
    if not _last_failure().exists():
        return
    last = json.loads(_last_failure().read_bytes())
    old, new = (
        [line.strip()[:_MAX_TEXT] for line in lines[:_MAX_COMPARED_LINES]]
        for lines in (last["lines"], script.splitlines())
    )
    old_words, new_words = (re.findall(r"\w+", " ".join(lines)) for lines in (old, new))
    if (
        time.time() - last["time"] > _REPAIR_WITHIN_SECONDS
        or difflib.SequenceMatcher(None, old_words, new_words).quick_ratio() < _MIN_LIKENESS
    ):
        return
    _last_failure().unlink()
    edits = [edit[1:] for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    for name, line in last["errors"].items():
        # The edit at the failing line, or else the nearest above it, such as a change of mode.
        start, end, new_start, new_end = next((edit for edit in reversed(edits) if edit[0] < line), (0, 0, 0, 0))
        repair = [*(f"- {text}" for text in old[start:end]), *(f"+ {text}" for text in new[new_start:new_end])]
        if 0 < len(repair) <= _MAX_REPAIR_LINES and (record := _read(name)):
            is_first, record.repair = not record.repair, "\n".join(repair)
            _write(record)
            if is_first and _draft(record).exists():  # Appended, since the user may have edited it.
                with _draft(record).open("a", encoding="utf-8") as draft:
                    draft.write(_repair_text(record))
