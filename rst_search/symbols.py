"""Finds a symbol of the reference by its name: full, short, inherited, reached by a path, misspelt or outdated."""

import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from ..core.api_changes import Change, changes
from .parsing import DocEntry

MAX_NAME_CHARACTERS = 200
_PREFIXES = ("", "bpy.types.", "bpy.ops.", "bpy.", "mathutils.", "bmesh.types.", "bpy_extras.")
# What scripts usually call things.
_VARIABLE_NAMES = "obj=Object ob=Object object=Object mesh=Mesh me=Mesh mat=Material material=Material scene=Scene"
_VARIABLES = {name: f"bpy.types.{kind}" for name, kind in (pair.split("=") for pair in _VARIABLE_NAMES.split())}
_HELD_TYPE = re.compile(r"^(?:collection of (\w+)(?: \((\w+)\))?|([A-Z]\w+))(?:, read-only)?\Z", re.MULTILINE)


def spelt_like(wanted: str, names: Iterable[str], likeness: float) -> list[str]:
    """Returns close matches with the same first letter. Typos seldom change it, and comparing all names is too slow."""
    candidates = [name for name in names if name[:1] == wanted[:1] and abs(len(name) - len(wanted)) <= 3]
    return difflib.get_close_matches(wanted, candidates, 3, likeness)


class Symbols:
    def __init__(self, reference: list[DocEntry]) -> None:
        self._entries = {entry.symbol: entry for entry in reference}
        self._members: dict[str, list[str]] = defaultdict(list)
        self._by_last_part: dict[str, list[str]] = defaultdict(list)
        for symbol in self._entries:
            owner, _, member = symbol.rpartition(".")
            self._members[owner].append(member)
            self._by_last_part[member.lower()].append(symbol)

    def members(self, owner: str) -> list[str]:
        return self._members.get(owner, [])

    def resolve(self, name: str) -> DocEntry | None:
        if len(name) > MAX_NAME_CHARACTERS:
            return None
        name = re.sub(r"\[[^\]]*\]", "[]", name)
        for prefix in _PREFIXES:
            if entry := self._entries.get(prefix + name):
                return entry
        owner, _, member = name.rpartition(".")
        symbol = self.reachable_from(owner).get(member.removesuffix("[]")) if owner else None
        return self._entries[symbol] if symbol else None

    def reachable_from(self, owner: str) -> dict[str, str]:
        """Returns each member that can follow `owner` and a dot, with its symbol."""
        return {member: f"{base}.{member}" for base in reversed(self._types_of(owner)) for member in self.members(base)}

    def _types_of(self, path: str) -> list[str]:
        path = re.sub(r"^(context|C)\b", "bpy.context", re.sub(r"^D\b", "bpy.data", path))
        if path in ("bpy.context", "bpy.data"):
            return [path, "bpy.types.Context" if path == "bpy.context" else "bpy.types.BlendData"]
        if path in _VARIABLES:
            return [*self._lineage(_VARIABLES[path]), f"bpy.ops.{path}"]
        if not (entry := self.resolve(path.removesuffix("[]"))):
            return [prefix + path for prefix in _PREFIXES if prefix + path in self._members]
        if not (held := _HELD_TYPE.search(entry.text)):
            return self._lineage(entry.symbol)
        if held[1] and not path.endswith("[]"):
            return [f"bpy.types.{held[2]}", "bpy.types.bpy_prop_collection"]
        kind = "Mesh" if entry.symbol == "bpy.types.Object.data" else held[1] or held[3]  # The likeliest.
        return self._lineage(f"bpy.types.{kind}")

    def _lineage(self, symbol: str) -> list[str]:
        entry = self._entries.get(symbol)
        if base := entry and re.search(r"^Base: (\S+)", entry.text, re.MULTILINE):
            return [symbol, *self._lineage(base[1])]
        return [symbol, "bpy.types.bpy_struct"] if symbol.startswith("bpy.types.") else [symbol]

    def meant_by(self, name: str) -> list[str]:
        """Guesses what an unknown name means: similar members of its owner, or else symbols with a similar ending."""
        owner, _, member = name[:MAX_NAME_CHARACTERS].rpartition(".")
        if owner and not (reachable := self.reachable_from(owner)) and (repaired := self.meant_by(owner)):
            reachable = self.reachable_from(repaired[0])
        if owner and (found := [member] if member in reachable else spelt_like(member, reachable, 0.75)):
            return [reachable[name] for name in found]
        ending = member.lower()
        endings = [ending] if ending in self._by_last_part else spelt_like(ending, self._by_last_part, 0.82)
        return list(self._by_last_part[endings[0]]) if endings else []

    def changes_of(self, name: str, mentioned: Collection[str] = ()) -> list[Change]:
        """Returns the API changes that made `name` outdated.

        `mentioned` holds the query's other words in lower case, because an error names the owner apart from the member.
        """
        owner, _, member = name.rpartition(".")
        owners = {kind.rpartition(".")[2].lower() for kind in self._types_of(owner)} if owner else set()
        found = []
        for old in _old_names().get(member.lower(), ()):
            if old.startswith("bpy.ops.") and "(" not in old:
                is_meant = old.endswith(name if owner else f".{member}") and (bool(owner) or "_" in member)
                exists = old in self._entries
            else:
                kind = re.split(r"[.\[(]", old)[0].lower()
                # A plain word such as "select" is an old name only beside its owner.
                is_distinct = (
                    "_" in member
                    or old in (member, f"={member}")
                    or ("[" in old and {"key", "inputs", "principled"} & set(mentioned))
                )
                is_meant = bool(is_distinct or kind in owners or kind in mentioned)
                exists = bool(self.resolve(old))
            if is_meant and not exists:
                found.append(changes()[old])
        return found


@functools.cache
def _old_names() -> dict[str, list[str]]:
    by_ending: dict[str, list[str]] = defaultdict(list)
    for old in changes():
        for ending in re.findall(r"\w+", old)[-1:]:
            by_ending[ending.lower()].append(old)
    return by_ending
