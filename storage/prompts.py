"""Prompts that were sent, and drafts that were not, from every conversation and file.

Each prompt has its own file, so that several Blenders can store prompts at once.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import home, write_atomically
from .records import read_record

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Draft:
    text: str = ""
    # PNG files.
    attachments: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.attachments)


@dataclass(frozen=True)
class PromptStore:
    name: str
    # How many prompts are kept, or None for all.
    limit: int | None

    def _path(self, text: str) -> Path:
        key = hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:24]
        return home() / "prompts" / self.name / f"{key}.json"

    def _paths(self) -> list[Path]:
        """The stored files, newest first."""
        dated = []
        for path in self._path("").parent.glob("*.json"):
            with suppress(OSError):  # Another Blender has removed it.
                dated.append((path.stat().st_mtime_ns, path))
        return [path for _, path in sorted(dated, reverse=True)]

    def add(self, draft: Draft) -> None:
        if draft.text.strip():
            content = {"version": FORMAT_VERSION, "text": draft.text, "attachments": draft.attachments}
            write_atomically(self._path(draft.text), json.dumps(content), private=True)
            if self.limit:
                for path in self._paths()[self.limit :]:
                    path.unlink(missing_ok=True)

    def remove(self, text: str) -> None:
        self._path(text).unlink(missing_ok=True)

    def newest(self, count: int) -> list[Draft]:
        """Returns up to `count` prompts, newest first. It skips a file that is damaged or from a newer Axiom."""
        found = []
        for path in self._paths()[:count]:
            with suppress(AxiomError):
                record = read_record(path, FORMAT_VERSION, {"text": str, "attachments": [str]})
                found.append(Draft(record["text"], tuple(record["attachments"])))
        return found


sent_prompts = PromptStore("sent", 100)
unsent_drafts = PromptStore("drafts", None)
