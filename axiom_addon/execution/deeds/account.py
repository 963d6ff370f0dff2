"""Puts a step's deeds together: first the acts that the differences bear out, and then the other differences."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import bpy

from ....core.report import Changes, Json
from ....transcript.step_words import MAX_LISTED, table
from ...findings.tracing.trace import READING_ERRORS
from ...inspection.changes import SELECTION_LABEL
from ...inspection.datablocks import found_by_uid, label_of
from ...inspection.differences import Path
from ...inspection.snapshot import Snapshot
from .acts import Act, counts_of_mesh
from .details import BLENDERS_TERMS, READERS, Subject
from .facts import as_named, facts_of

# A line shows three, and a fourth tells it that there are more.
_KEPT_DEEDS = 4
_OPENS_SCENE = re.compile(r"bpy\.(data|context)\b")


class _Deeds:
    """Deeds with the same words are one, unless `apart` tells them apart."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Json] = {}

    def add(
        self,
        words: str,
        names: Iterable[str] = (),
        what: Iterable[str] = (),
        count: int = 0,
        *,
        apart: str = "",
        **more: Any,
    ) -> None:
        deed = self._found.setdefault((words, apart), {"words": words, "names": {}, "what": {}, "count": 0, **more})
        deed["names"] |= dict.fromkeys(names)
        deed["what"] |= dict.fromkeys(what if "{what}" in words else ())
        deed["count"] += count

    def __bool__(self) -> bool:
        return bool(self._found)

    def to_json(self) -> list[Json]:
        deeds = []
        for deed in list(self._found.values())[:_KEPT_DEEDS]:
            lists = {key: list(deed[key])[:MAX_LISTED] for key in ("names", "what")}
            whole = deed | lists | {"more": len(deed["names"]) - len(lists["names"])}
            deeds.append({key: value for key, value in whole.items() if value})
        return deeds


def deeds_outside_scene(acts: list[Act], reading_scripts: list[str], *, with_reading: bool) -> list[Json]:
    """Those that need no change to bear them out, such as an export or a search."""
    deeds = _Deeds()
    for act in acts:
        if "needs" not in act.row and (with_reading or act.has_effect):
            deeds.add(act.row["words"], what=act.what)
    if with_reading and not deeds and any(map(_OPENS_SCENE.search, reading_scripts)):
        deeds.add("looked at the scene with a script")
    return deeds.to_json()


def deeds_in_scene(
    acts: list[Act], changes: Changes, paths: set[Path], before: Snapshot, after: Snapshot
) -> list[Json]:
    with suppress(*READING_ERRORS):  # The step must still be committed. Its line then comes from the changes.
        return _Account(changes, paths, before, after).deeds(acts) if changes else []
    return []


class _Account:
    def __init__(self, changes: Changes, paths: set[Path], before: Snapshot, after: Snapshot) -> None:
        self._changes, self._before, self._deeds = changes, before, _Deeds()
        self._facts = facts_of(paths, before, after)
        self._items = {
            item.session_uid: item
            for kind, names in after.names.items()
            for item in found_by_uid(kind, names.keys() & self._facts.keys())
        }
        self._facts = {uid: self._facts[uid] for uid in self._items}
        self._came_or_went = {
            f"{kind}/{mark}"
            for kind, new in after.names.items()
            for mark, is_so in (
                ("+", new.keys() - before.names[kind].keys()),
                ("-", before.names[kind].keys() - new.keys()),
            )
            if is_so
        }

    def deeds(self, acts: list[Act]) -> list[Json]:
        changes, deeds = self._changes, self._deeds
        credited = [(act, uids) for act in acts if "needs" in act.row and (uids := self._borne_out(act))]
        for act, uids in credited:
            named = uids & self._items.keys()
            deeds.add(act.row["words"], (self._items[uid].name for uid in sorted(named)), act.what, act.count)
            self._cover(named, f"{act.row['needs']}|{act.row.get('covers', '$^')}")
        objects = changes.types
        for words, labels in (("added {names}", changes.added), ("removed {names}", changes.removed)):
            if names := [label for label in labels if label in objects]:
                deeds.add(words, names)
        minor = _Deeds()
        self._add_measured(minor)
        self._add_other_data()
        deeds = deeds or minor
        if SELECTION_LABEL in changes.modified and not deeds:
            deeds.add("changed the selection")
        return deeds.to_json()

    def _borne_out(self, act: Act) -> set[int]:
        """The datablocks that changed as the act would change them. 0 stands for any that came or went."""
        needs = _pattern(act.row["needs"])
        if "count" in act.row and not act.count:
            return set()
        uids: Iterable[int] = self._facts if act.targets is None else act.targets & self._facts.keys()
        if act.written:
            uids = self._by_size.get(act.written, ())
        found = {uid for uid in uids if any(map(needs.match, self._facts[uid]))}
        is_aimed = act.targets is not None or act.written
        return found | ({0} if not is_aimed and any(map(needs.match, self._came_or_went)) else set())

    @functools.cached_property
    def _by_size(self) -> dict[tuple[int, int, int], list[int]]:
        found = defaultdict(list)
        for uid, item in self._items.items():
            if isinstance(mesh := getattr(item, "data", None), bpy.types.Mesh):
                found[counts_of_mesh(mesh)].append(uid)
        return found

    def _cover(self, uids: Iterable[int], pattern: str) -> None:
        for uid in uids:
            self._facts[uid] = {line for line in self._facts[uid] if not _pattern(pattern).match(line)}

    def _add_measured(self, minor: _Deeds) -> None:
        """Each fact goes to the first rule that suits it, and the rules' order is that of the line."""
        by_rule: dict[int, dict[int, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        for uid, lines in self._facts.items():
            for line in sorted(lines):
                for number, key in _rules_for(line):
                    by_rule[number][uid][line] = key
        for number in sorted(by_rule):
            rule = table()["measured"][number]
            for uid, matches in by_rule[number].items():
                if keys := [key for line, key in matches.items() if line in self._facts[uid]]:
                    deeds = minor if rule.get("is_minor") else self._deeds
                    self._apply(rule, uid, list(dict.fromkeys(keys)), matches.keys(), deeds)

    def _apply(self, rule: Json, uid: int, keys: list[str], lines: Iterable[str], deeds: _Deeds) -> None:
        item, what = self._items[uid], []
        if reader := rule.get("what"):
            try:
                what = READERS[reader](Subject(item, keys, self._before))
            except READING_ERRORS:  # It is of a kind that lacks this.
                return
            if not what:
                return
        if words := rule.get("words"):
            count = len(keys) if "{count}" in words else 0
            apart = str(what) if "{what}" in words and not rule.get("is_joined") else ""
            deeds.add(words, [item.name], what, count, apart=apart, is_blenders=reader in BLENDERS_TERMS)
        self._facts[uid].difference_update(lines)
        self._cover([uid] if "covers" in rule else [], rule.get("covers", ""))

    def _add_other_data(self) -> None:
        """Data that came with something else is not worth a mention, but data that went always is."""
        is_alone = not self._deeds
        for verb, labels in (("added", self._changes.added * is_alone), ("removed", self._changes.removed)):
            others = [label for label in labels if label not in self._changes.types]
            for kind, words in table()[verb].items():
                prefix = label_of(kind, "")
                if names := [label.removeprefix(prefix) for label in others if label.startswith(prefix)]:
                    self._deeds.add(words, names)
            if others and not self._deeds:
                self._deeds.add(f"{verb} {{names}}", others)


@functools.cache
def _pattern(text: str) -> re.Pattern[str]:
    """`*` stands for one key."""
    return re.compile(text.replace("*", "[^/]*"))


@functools.lru_cache(4_096)
def _rules_for(line: str) -> list[tuple[int, str]]:
    """The number of each rule that matches, with the key that it picks out."""
    matches = (_pattern(rule["needs"]).match(line) for rule in table()["measured"])
    return [(number, as_named(found.groupdict().get("key") or "")) for number, found in enumerate(matches) if found]
