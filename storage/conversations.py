"""Conversations on disk, in a folder for each .blend file. docs/storage.md gives the format.

A file only ever has one writer: a Blender that continues a stored conversation first copies it to a new file.
That Blender then only appends, so a crash can damage no more than the last line, which is ignored on loading.
"""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import home, write_atomically
from ..core.report import Json
from ..core.usage import Usage
from ..core.versioned_json import parse_versioned, reading
from ..transcript.entries import Entry, Exchange

FORMAT_VERSION = 2
MAX_BYTES = 2**29
_TITLE_CHARACTERS = 80
_MAX_HEADER_BYTES = 100_000
_INTERRUPTED = "Blender closed before this request was finished."


def folder_for(blend: str) -> Path:
    """The folder of a .blend file's conversations. `blend` is empty for a file that has never been saved."""
    if not blend:
        return home() / "conversations/unsaved"
    path = os.fsencode(os.path.normcase(os.path.realpath(blend)))
    return home() / "conversations" / hashlib.sha256(path).hexdigest()[:24]


@dataclass(frozen=True)
class Listing:
    path: Path
    title: str
    changed: float


def stored_for(blend: str) -> list[Listing]:
    """Lists a file's conversations, newest first. A damaged one is listed too, and gives its error when opened."""
    listings = []
    for path in folder_for(blend).glob("*.jsonl"):
        with suppress(OSError), path.open("rb") as file:
            try:
                title = str(json.loads(file.readline(_MAX_HEADER_BYTES))["title"])
            except (ValueError, LookupError, TypeError):
                title = path.stem
            listings.append(Listing(path, title, path.stat().st_mtime))
    return sorted(listings, key=lambda listing: -listing.changed)


def copy_all(source: str, target: str, *, but: Path | None) -> None:
    """Copies the readable conversations of one .blend file to another, so that both have them after Save As."""
    present = {(listing.title, round(listing.changed)) for listing in stored_for(target)}
    for listing in stored_for(source):
        if listing.path != but and (listing.title, round(listing.changed)) not in present:
            with suppress(AxiomError):
                copy = StoredConversation.load(listing.path, source)
                copy.move_to(target, keeps_original=True)
                os.utime(copy.path or listing.path, (listing.changed, listing.changed))


def _common_prefix_length(old: Sequence[object], new: Sequence[object]) -> int:
    """How many leading items are the same objects in both sequences."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (first, second) in pairs if first is not second), min(len(old), len(new)))


@dataclass
class StoredConversation:
    blend: str = ""
    exchanges: list[Exchange] = field(default_factory=list)
    # The messages that the model sees.
    history: list[Json] = field(default_factory=list)
    path: Path | None = None
    # The title that the user gave it. Without one, it goes by its first prompt.
    name: str = ""
    # The file's size as it was last read or written, and whether this process created the file.
    _size: int = 0
    _owns_file: bool = False
    _saved_history: list[Json] = field(default_factory=list)
    _saved_entries: list[Entry] = field(default_factory=list)

    @property
    def title(self) -> str:
        return " ".join((self.name or self.exchanges[0].prompt).split())[:_TITLE_CHARACTERS]

    @property
    def usage(self) -> Usage:
        return sum((exchange.usage for exchange in self.exchanges), Usage())

    @classmethod
    def load(cls, path: Path, blend: str) -> "StoredConversation":
        with reading(path):
            if path.stat().st_size > MAX_BYTES:
                raise AxiomError(f"Axiom cannot read {path}: it is larger than {MAX_BYTES // 2**20} MiB.")
            content = path.read_bytes()
            header, *lines = content.splitlines(keepends=True)
            name = str(parse_versioned(header, FORMAT_VERSION, {}).get("name", ""))
            loaded = cls(blend, path=path, name=name, _size=len(content))
            for line in lines:
                try:
                    if line.strip():
                        loaded._apply(json.loads(line))
                except json.JSONDecodeError:
                    if line.endswith(b"\n"):  # Otherwise a crash cut it short.
                        raise
        for exchange in loaded.exchanges:
            if not exchange.status:
                exchange.status = "stopped"
                exchange.entries.append(Entry("notice", _INTERRUPTED))
        return loaded

    def _apply(self, update: Json) -> None:
        for number, content in update["exchanges"].items():
            exchange = Exchange.from_json(content)
            if kept := update["kept_entries"]:
                exchange.entries[:0] = self.exchanges[int(number)].entries[:kept]
            self.exchanges[int(number) : int(number) + 1] = [exchange]
        self.history[update["kept_messages"] :] = update["messages"]

    def _update_line(self, numbers: Sequence[int], kept_entries: int = 0, kept_messages: int = 0) -> str:
        exchanges = {number: self.exchanges[number].to_json(kept_entries) for number in numbers}
        kept = {"kept_entries": kept_entries, "kept_messages": kept_messages}
        return json.dumps({"exchanges": exchanges, **kept, "messages": self.history[kept_messages:]}) + "\n"

    def _is_file_unchanged(self) -> bool:
        with suppress(FileNotFoundError):
            return bool(self.path and self.path.stat().st_size == self._size)
        return False

    def save(self, changed: Exchange | None = None) -> None:
        """Stores the history, and the exchange that has changed, which is the last one unless it is given."""
        if not self.exchanges:
            return
        if self.path and self._owns_file and self._is_file_unchanged():
            exchange = changed or self.exchanges[-1]
            number = next(n for n in reversed(range(len(self.exchanges))) if self.exchanges[n] is exchange)
            kept_entries = 0 if changed else _common_prefix_length(self._saved_entries, exchange.entries)
            kept = kept_entries, _common_prefix_length(self._saved_history, self.history)
            self._owns_file = False  # If this write fails, the next starts a whole new file.
            with self.path.open("ab") as file:
                self._size += file.write(self._update_line([number], *kept).encode("ascii"))
            self._owns_file, self._saved_history = True, list(self.history)
            self._saved_entries = exchange.entries[:-1]  # The last may be a reply that is still growing.
        else:
            self.move_to(self.blend, keeps_original=False)

    def move_to(self, blend: str, *, keeps_original: bool) -> None:
        """Writes the conversation to a new file. The old file is always kept if another Blender has added to it."""
        self.blend = blend
        if not self.exchanges:
            return
        path = folder_for(blend) / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:8]}.jsonl"
        header = json.dumps({"version": FORMAT_VERSION, "title": self.title, "name": self.name, "blend": blend})
        write_atomically(path, f"{header}\n{self._update_line(range(len(self.exchanges)))}", private=True)
        if self.path and not keeps_original and self._is_file_unchanged():
            self.path.unlink(missing_ok=True)
        self.path, self._size, self._owns_file = path, path.stat().st_size, True
        self._saved_history, self._saved_entries = list(self.history), []

    def rename(self, name: str) -> None:
        self.name = name.strip()
        self.move_to(self.blend, keeps_original=False)

    def delete(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
