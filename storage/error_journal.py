"""Counts scripts' errors by fingerprint, and remembers the repairs that worked. Each error has its own file."""

import hashlib
import json
import re
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import write_atomically
from ..core.markdown import fenced
from ..core.versioned_json import NewerFormat, parse_versioned, reading
from ..safety.credentials import without_credentials
from .lesson_format import as_markdown, knowledge_folder
from .repairs import Failure, lines_of, repair_of

FORMAT_VERSION = 2
DRAFT_AFTER = 3
MAX_RECORDS = 2_000
_REPAIR_WITHIN_SECONDS = 1_800
_MAX_TEXT = 300
_VERSION_1_REPAIR = re.compile(r"^A repair that worked:\n\n(`{3,})diff\n.*?^\1$", re.DOTALL | re.MULTILINE)


@dataclass
class Record:
    fingerprint: str
    error: str
    blender: str
    count: int = 0
    failing: str = ""
    repair: str = ""
    # Version 1 took any later script for a repair. Such a repair is kept here, and never offered.
    unconfirmed_repair: str = ""
    version: int = FORMAT_VERSION


def _folder() -> Path:
    return knowledge_folder() / "errors"


def _last_failure(retry_key: str) -> Path:
    return _folder() / f"{hashlib.sha256(ascii(retry_key).encode()).hexdigest()[:12]}.failure"


def fingerprint(error: str, blender: str) -> str:
    """Identifies a mistake, ignoring the line, any numbers, and the choices that this scene offered."""
    plain = re.sub(r"0x[0-9a-f]+|\b\d+(\.\d+)?\b|(?<=not found in ).*", "#", error[:2000])
    return hashlib.sha256(f"{blender} {plain}".encode(errors="replace")).hexdigest()[:12]


def _without_keys(text: str) -> str:
    """Line by line, so that the lines keep their numbers."""
    return "\n".join(map(without_credentials, text.splitlines()))


def _path(name: str) -> Path:
    return _folder() / f"{name}.json"


def _load(name: str) -> Record:
    with reading(_path(name)):
        record = Record(**parse_versioned(_path(name).read_bytes(), FORMAT_VERSION, {"count": int}))
    for part in ("error", "failing", "repair", "unconfirmed_repair"):  # An earlier Axiom stored keys.
        setattr(record, part, _without_keys(getattr(record, part)))
    if record.version == 1:
        return replace(record, repair="", unconfirmed_repair=record.repair, version=FORMAT_VERSION)
    return record


def _read(name: str) -> Record | None:
    """Returns None if the record is missing or unreadable, since the journal must never fail a step."""
    try:
        record = _load(name)
    except AxiomError:
        return None
    return record if record.fingerprint == name else None


def records() -> list[Record]:
    return list(filter(None, (_read(path.stem) for path in _folder().glob("*.json"))))


def _write(record: Record) -> None:
    """Replaces a damaged record, but not one that a newer Axiom wrote."""
    try:
        _load(record.fingerprint)
    except AxiomError as error:
        if isinstance(error, NewerFormat):
            return
    write_atomically(_path(record.fingerprint), json.dumps(asdict(record)))


def _draft(record: Record) -> Path:
    return knowledge_folder() / "drafts" / f"{record.fingerprint}.md"


def _write_draft(record: Record) -> None:
    body = f"Met {DRAFT_AFTER} times on Blender {record.blender}.\n\n{fenced(record.failing)}"
    text = as_markdown(record.error[:120], body, fingerprint=record.fingerprint)
    write_atomically(_draft(record), text + _repair_text(record))


def _repair_text(record: Record) -> str:
    return f"\nA retry that worked:\n\n{fenced(record.repair, 'diff')}\n" if record.repair else ""


def without_unconfirmed_repair(draft: str) -> str:
    """Removes version 1's repair from a draft's text. The file keeps the repair, since the user may edit drafts."""
    return _VERSION_1_REPAIR.sub("", draft).strip()


def note_failure(errors: list[Failure], script: str, blender: str, retry_key: str) -> list[Record]:
    script = _without_keys(script)
    lines, noted = script.splitlines(), {}
    for failure in (Failure(raw.line, _without_keys(raw.error), _without_keys(raw.advice)) for raw in errors):
        line, error = failure.line, failure.error
        if (name := fingerprint(error, blender)) not in noted:
            record = _read(name) or Record(name, error[:_MAX_TEXT], blender)
            record.count += 1
            record.failing = "".join(lines[line - 1 : line]).strip()[:_MAX_TEXT]
            _write(record)
            if record.count == DRAFT_AFTER and not _draft(record).exists():  # Once, so a deleted draft stays deleted.
                _write_draft(record)
            noted[name] = (failure, record)
    for path in _folder().glob("*.failure"):
        if _has_expired(path):
            path.unlink(missing_ok=True)
    last = {"lines": lines_of(script), "errors": {name: asdict(failure) for name, (failure, _) in noted.items()}}
    write_atomically(_last_failure(retry_key), json.dumps(last))
    if any(record.count == 1 for _, record in noted.values()):
        _forget_oldest()
    return [record for _, record in noted.values()]


def _forget_oldest() -> None:
    if len(paths := list(_folder().glob("*.json"))) > MAX_RECORDS:
        for path in sorted(paths, key=lambda path: path.stat().st_mtime)[: MAX_RECORDS // 10]:
            path.unlink(missing_ok=True)


def _has_expired(failure: Path) -> bool:
    return time.time() - failure.stat().st_mtime > _REPAIR_WITHIN_SECONDS


def note_success(script: str, retry_key: str) -> None:
    """Records a repair if this working script is a corrected form of the caller's last failed script."""
    if not (path := _last_failure(retry_key)).exists() or _has_expired(path):
        return
    last, script = json.loads(path.read_bytes()), _without_keys(script)
    for name, failure in last["errors"].items():
        if (repair := repair_of(Failure(**failure), last["lines"], lines_of(script))) and (record := _read(name)):
            path.unlink(missing_ok=True)
            is_first, record.repair = not record.repair, repair
            _write(record)
            if is_first and _draft(record).exists():  # Appended, since the user may have edited it.
                with _draft(record).open("a", encoding="utf-8") as draft:
                    draft.write(_repair_text(record))
