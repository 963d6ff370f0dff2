"""The searchable docs: the guides, and the reference of one Blender version."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from ..core.errors import nearest
from ..core.home import PACKAGE_ROOT, write_atomically
from ..core.report import Json
from .parsing import Entry, parse_guides, parse_reference
from .ranking import Ranker

GUIDES = PACKAGE_ROOT / "data/api"
MAX_HIT_CHARACTERS = 1_200
_MAX_RANKED_CHARACTERS = 400
_MAX_MEMBERS = 200
# BM25 favours short texts, and a guide is several times as long as a reference entry.
_GUIDE_WEIGHT = 2


class Index:
    def __init__(self, reference: list[Entry]) -> None:
        self.entries = parse_guides(GUIDES) + reference
        self._symbols = {entry.symbol: entry for entry in reference}
        # A name counts twice, and only an entry's opening counts: long parameter lists match everything.
        self._ranker = Ranker(
            [
                f"{' '.join(entry.covers or [entry.symbol] * 2)} {entry.text[:_MAX_RANKED_CHARACTERS]}"
                for entry in self.entries
            ],
            [_GUIDE_WEIGHT if entry.covers else 1 for entry in self.entries],
        )

    def search(self, query: str, limit: int) -> list[Json]:
        exact = self._resolve(query.strip())
        ranked = [self.entries[position] for position in self._ranker.best(query, limit)]
        entries = [exact, *(entry for entry in ranked if entry is not exact)] if exact else ranked
        return [
            {"symbol": entry.symbol, "covers": entry.covers, "text": entry.text[:MAX_HIT_CHARACTERS]}
            for entry in entries[:limit]
        ]

    def lookup(self, symbol: str) -> Json:
        symbol = symbol.strip().partition("(")[0][:200]
        if entry := self._resolve(symbol):
            members = self._members(entry.symbol)[:_MAX_MEMBERS]
            return {"symbol": entry.symbol, "exists": True, "text": entry.text} | (
                {"members": members} if members else {}
            )
        owner, _, member = symbol.rpartition(".")
        prefix = found.symbol if (found := self._resolve(owner)) else owner
        siblings = {name: f"{base}.{name}" for base in self._lineage(prefix) for name in self._members(base)}
        similar = [siblings[name] for name in nearest(member, siblings)]
        related = [hit["symbol"] for hit in self.search(symbol, 5)]
        return {"symbol": symbol, "exists": False, "instead": list(dict.fromkeys(similar + related))}

    def _members(self, owner: str) -> list[str]:
        return [symbol.rpartition(".")[2] for symbol in self._symbols if symbol.rpartition(".")[0] == owner]

    def _lineage(self, symbol: str) -> list[str]:
        entry = self._symbols.get(symbol)
        base = entry and re.search(r"^Base: (\S+)", entry.text, re.MULTILINE)
        return [symbol, *self._lineage(base[1])] if base else [symbol]

    def _resolve(self, symbol: str) -> Entry | None:
        """Finds a full name, a short one (Object.location), an inherited member or a path (bpy.data.meshes.new)."""
        symbol = re.sub(r"^bpy\.data\b", "bpy.types.BlendData", re.sub(r"^bpy\.context\b", "bpy.types.Context", symbol))
        if entry := self._symbols.get(symbol) or self._symbols.get(f"bpy.types.{symbol}"):
            return entry
        owner_name, _, member = symbol.rpartition(".")
        if len(symbol) > 200 or not owner_name or not (owner := self._resolve(owner_name)):
            return None
        held = re.search(r"^(?:collection of \w+ \((\w+)\)|([A-Z]\w+))(?:, read-only)?\Z", owner.text, re.MULTILINE)
        bases = self._lineage(f"bpy.types.{held[1] or held[2]}" if held else owner.symbol)
        if owner.symbol.startswith("bpy.types."):
            bases.append("bpy.types.bpy_prop_collection" if "\ncollection of" in owner.text else "bpy.types.bpy_struct")
        return next(filter(None, (self._symbols.get(f"{base}.{member}") for base in bases)), None)


def load_index(reference: Path, on_progress: Callable[[float], None]) -> Index:
    """Parsing takes seconds, so its result is kept beside the pages. Of several Blenders, one does it."""
    parsed = reference / "parsed.json"
    with FileLock(reference / "parsed.lock"):
        try:
            entries = [Entry(symbol, text) for symbol, text in json.loads(parsed.read_bytes())]
        except (OSError, ValueError, TypeError):
            entries = parse_reference(reference, on_progress)
            write_atomically(parsed, json.dumps([(entry.symbol, entry.text) for entry in entries]))
    return Index(entries)
