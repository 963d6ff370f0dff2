"""Applies a saved step to the open file, backwards or forwards, around whatever has been done since.

Values are carried over through Python, which leaves each datablock in its place. Where Python cannot reach a value, the
saved datablock replaces the present one, and the later edits are carried over to that. Neither way is trusted: saved
copies are compared afterwards, and say what was lost and what is left.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..inspection.context import layer_objects
from ..inspection.datablocks import label_of
from ..inspection.differences import SELECTION, Path, edits, holder_of, touching
from ..inspection.snapshot import Datablock, Snapshot, take_snapshot, uid_of
from ..inspection.space import evaluate
from . import identities
from .adoption import Adoption, name_if_free
from .excerpts import Entry, Excerpt, link_again, used_by
from .properties import TOPOLOGY, changed_in, prints_of
from .removal import remove_all, replace_all, unused_without
from .saved_steps import Moment, SavedStep
from .writing import Writer, fits

# Replacing a datablock costs a look at the whole file for each one that it points to.
_MAX_IN_REPLACED_SCENE = 2_000
_NAME = ("name",)
_ORDERS_OF_COLLECTIONS = (("children", "order"), ("layer_collections", "order"))
_PLAYBACK = (("frame_current",), ("frame_subframe",))


@dataclass
class Outcome:
    """Each of the first two has labels, such as "Material: Wood", with their aspects."""

    # Later work that went too.
    lost: dict[str, set[str]] = field(default_factory=dict)
    # What is still as the step had it.
    left: dict[str, set[str]] = field(default_factory=dict)
    # What the step made and something else uses now.
    kept: list[str] = field(default_factory=list)
    # The session_uid of each datablock that the steps had changed, and of what those act on.
    touched: set[int] = field(default_factory=set)


class Replay:
    def __init__(
        self, step: SavedStep, to: Moment, outcome: Outcome, belonging: Callable[[list[Any]], list[Any]]
    ) -> None:
        """`belonging` gives the other datablocks that have to go with some that go."""
        self._outcome, self._belonging = outcome, belonging
        start = step.excerpts["after" if to == "before" else "before"]
        # What is to come back is not there, and another datablock may have its name.
        for entry in (*start.entries, *(entry for entry in step.excerpts[to].entries if entry.key not in step.changed)):
            identities.recognise(entry.key, entry.kind, entry.name)
        self._start, self._end = (_with_current_keys(excerpt) for excerpt in (start, step.excerpts[to]))
        self._changed = set(map(identities.current, step.changed))
        self._entries = {entry.key: entry for entry in (*self._start.entries, *self._end.entries)}
        at_start, at_end = ({entry.key for entry in side.entries} & self._changed for side in (self._start, self._end))
        self._going, self._coming, self._modified = at_start - at_end, at_end - at_start, at_start & at_end
        self._live = identities.by_key()
        # In snapshots, a datablock has the session_uid that it has now. One that is not there gets a negative number.
        self._numbers: dict[str, int] = {key: uid_of(item) for key, item in self._live.items()}
        self._spare_numbers = itertools.count(-1, -1)

    def _number_of(self, key: str) -> int:
        return self._numbers.get(key) or self._numbers.setdefault(key, next(self._spare_numbers))

    def run(self, now: Snapshot) -> Snapshot:
        """Takes a snapshot of the file as it is, and returns one of the result."""
        start, end = (side.snapshot(self._number_of, self._changed) for side in (self._start, self._end))
        numbers = set(map(self._number_of, self._changed))
        own, later = _work(start, end), _work(start, self._part_of(now, numbers))
        acting = [self._live[key] for key in self._changed & self._live.keys() if self._entries[key].kind == "actions"]
        users = set().union(*bpy.data.user_map(subset=acting).values()) if acting else ()
        self._outcome.touched |= numbers | {user.session_uid for user in users}
        kept = self._carry_over(start)
        result = _settled()

        def still_left() -> set[Path]:
            paths = touching(astray, own)
            return {path for path in paths - touching(paths, later) if kept.keys().isdisjoint(path)}

        astray = _work(end, self._part_of(result, numbers))
        if stubborn := self._replaceable(still_left()):
            self._replace(stubborn)
            kept = self._remove()  # What was replaced may have been the last user.
            result = _settled()
            astray = _work(end, self._part_of(result, numbers))
        done = _work(now, self._part_of(result, None, now))
        # Data that goes along with its objects is not worth a word.
        unasked = {path for path in done - touching(done, own) if len(path) > 1 or now.kind_of(path[0]) == "objects"}
        harmful = touching(unasked, astray) | {path for path in unasked if holder_of(path) not in numbers}
        for path in touching(done, later) | harmful:
            for cause in (touching(later, {path}) if len(path) == 1 else ()) or [path]:
                _note(self._outcome.lost, cause, now, end)
        for aspects in self._outcome.lost.values():  # An object that loses its parent gets new numbers, to stay put.
            aspects -= {"location", "rotation", "scale"} if "parent" in aspects else set()
        self._outcome.kept += sorted(label_of(now.kind_of(uid) or "", name) for uid, name in kept.items())
        for path in still_left():
            _note(self._outcome.left, path, now, end)
        return result

    def _part_of(self, whole: Snapshot, numbers: set[int] | None, earlier: Snapshot | None = None) -> Snapshot:
        """The snapshot with this replay's numbers, and only these datablocks, or all."""
        number = {
            uid: self._numbers.get(identities.key_of(uid), uid) for names in whole.names.values() for uid in names
        }
        uids = {address: number[uid] for address, uid in whole.uids.items()}
        wanted = {uid for uid in number if numbers is None or number[uid] in numbers}
        names = {
            kind: {number[uid]: name for uid, name in names.items() if uid in wanted}
            for kind, names in whole.names.items()
        }
        unchanged = earlier.datablocks if earlier else {}
        states = {
            number[uid]: state if unchanged.get(uid) is state else Datablock(state.stored, uids)
            for uid, state in whole.datablocks.items()
            if uid in wanted
        }
        part = Snapshot.of_part(names, uids, states)
        part.linked = whole.linked
        return part

    @staticmethod
    def _writer(loaded: dict[Any, Entry], adoption: Adoption) -> Writer:
        def name_of(item: Any) -> str:
            return loaded[item].key if item in loaded else adoption.keys.get(item) or identities.key_for(item)

        return Writer(name_of, adoption.counterpart)

    def _starting_prints(self, keys: set[str]) -> dict[str, frozenset[int]]:
        if not keys:
            return {}
        with self._start.opened() as loaded:
            reader = self._writer(loaded, Adoption(loaded, self._live.get))
            wanted = {entry.key: item for item, entry in loaded.items() if entry.is_whole and entry.key in keys}
            return {key: prints_of(reader.read(item)) for key, item in wanted.items()}

    def _carry_over(self, start: Snapshot) -> dict[int, str]:
        """Returns what `_remove` does."""
        bases, names = self._starting_prints(self._modified & self._live.keys()), {}
        for entry in self._end.entries:
            if entry.library and entry.key not in self._live and (item := link_again(entry)):
                identities.inherit(uid_of(item), entry.key)
                self._live[entry.key] = item
        with self._end.opened() as loaded:
            saved = {entry.key: item for item, entry in loaded.items() if entry.is_whole}
            adoption = Adoption(loaded, self._live.get)
            for key in sorted(self._coming & saved.keys()):
                adoption.counterpart(saved[key])
            writer = self._writer(loaded, adoption)
            # A view layer can hide an object only once it is in its collection.
            for key in sorted(bases.keys() & saved.keys(), key=lambda key: self._entries[key].kind == "scenes"):
                if self._entries[key].kind == "scenes":
                    adoption.finish()
                item, wanted = self._live[key], writer.read(saved[key])
                present = writer.read(item)
                paths = changed_in(wanted, present, bases[key])
                if _NAME in paths:
                    names[item] = wanted[_NAME]
                paths = [path for path in paths if path != _NAME and not self._goes_anyway(path)]
                if TOPOLOGY not in paths:  # Such a mesh is replaced in any case.
                    writer.write(saved[key], wanted, item, [p for p in paths if fits(p, saved[key], wanted, present)])
            self._take_in(adoption)
        self._empty_collections(start)
        kept = self._remove()
        for item, name in [*names.items()] * 2:  # Twice, since one can have the name that another had.
            name_if_free(item, name)
        adoption.take_names()
        evaluate()
        for item in set(layer_objects().selected).intersection(adoption.copies.values()):
            item.select_set(False)
        return kept

    def _empty_collections(self, start: Snapshot) -> None:
        """Takes out of the collections that go what the step put into them. What is left is later work."""
        going = set(map(self._number_of, self._going))
        for item in (self._live[key] for key in self._going & self._live.keys()):
            if isinstance(item, bpy.types.Collection):
                put_in = used_by(start, [item.session_uid]) - going
                lists: list[Any] = [item.objects, item.children]
                for members in lists:
                    for member in [member for member in members if uid_of(member) in put_in]:
                        members.unlink(member)

    def _goes_anyway(self, path: Path) -> bool:
        """A collection that the step made stays in its place if later objects are in it."""
        return path[-2:-1] in (("children",), ("objects",)) and getattr(path[-1], "key", "") in self._going

    def _take_in(self, adoption: Adoption) -> None:
        adoption.finish()
        for key, copy in adoption.copies.items():
            self._number_of(key)
            identities.inherit(copy.session_uid, key)
        self._live |= adoption.copies

    def _remove(self) -> dict[int, str]:
        """Returns the names of what was to go and is still in use, by their numbers."""
        items = [self._live[key] for key in sorted(self._going & self._live.keys())]
        objects = {item for item in items if isinstance(item, bpy.types.Object | bpy.types.Scene)}
        others = {*items, *self._belonging(list(objects))}
        objects |= {item for item in others if isinstance(item, bpy.types.Object)}
        doomed = unused_without(objects, others - objects)
        for image in (item for item in doomed if isinstance(item, bpy.types.Image) and item.is_dirty):
            self._outcome.lost.setdefault(label_of("images", image.name), set()).add("unsaved pixels")
        kept = {item for item in set(items) - doomed if not isinstance(item, bpy.types.Key)}
        remove_all(doomed)
        self._live = identities.by_key()
        return {uid_of(item): item.name for item in kept}

    def _replaceable(self, left: set[Path]) -> set[str]:
        numbers, keys = {holder_of(path) for path in left if len(path) > 1}, set()
        for key in self._modified | self._going | self._coming:
            if self._numbers.get(key) in numbers and (item := self._live.get(key)):
                owner = item.user if isinstance(item, bpy.types.Key) else item
                keys.add(identities.key_for(owner))
        whole = [{entry.key for entry in side.entries if entry.is_whole} for side in (self._start, self._end)]
        return {
            key
            for key in keys.intersection(*whole)
            if (self._entries[key].kind != "scenes" or len(self._end.entries) <= _MAX_IN_REPLACED_SCENE)
            # Neither of these is all in the file.
            and not (self._live[key].override_library or getattr(self._live[key], "is_dirty", False))
        }

    def _replace(self, keys: set[str]) -> None:
        bases = self._starting_prints(keys)
        with self._end.opened() as loaded:
            adoption = Adoption(loaded, self._live.get)
            pairs = {
                entry.key: (self._live[entry.key], adoption.adopt(item))
                for item, entry in loaded.items()
                if entry.key in bases
            }
            self._take_in(adoption)
            copier = self._writer(loaded, adoption)
            for item, entry in loaded.items():  # Blender's copy of a datablock leaves a few settings out.
                if entry.key in pairs:
                    wanted, copy = copier.read(item), pairs[entry.key][1]
                    paths = changed_in(wanted, copier.read(copy), frozenset())
                    copier.write(item, wanted, copy, [path for path in paths if path != _NAME])
        writer = Writer(lambda item: identities.key_for(item), lambda item: item)
        for key, (old, new) in pairs.items():
            present, saved = writer.read(old), writer.read(new)
            later = [path for path in changed_in(present, saved, bases[key]) if path != _NAME]
            undone = set(changed_in(saved, present, bases[key]))
            writer.write(old, present, new, [p for p in later if p not in undone and fits(p, old, present, saved)])
        replace_all(dict(pairs.values()))
        self._live = identities.by_key()


def _with_current_keys(excerpt: Excerpt) -> Excerpt:
    return Excerpt(excerpt.path, [entry._replace(key=identities.current(entry.key)) for entry in excerpt.entries])


def _settled() -> Snapshot:
    evaluate()
    return take_snapshot()


def _work(first: Snapshot, second: Snapshot) -> set[Path]:
    """Without the order of collections in the Outliner, which Python cannot set."""
    paths = (path for path in edits(first, second) if path[1:2] not in ((SELECTION,), *_PLAYBACK))
    return {path for path in paths if path[-1] != "sort_index" and path[-2:] not in _ORDERS_OF_COLLECTIONS}


def _note(found: dict[str, set[str]], path: Path, *snapshots: Snapshot) -> None:
    for snapshot in snapshots:
        if kind := snapshot.kind_of(path[0]):
            found.setdefault(label_of(kind, snapshot.names[kind][path[0]]), set()).update(path[1:2])
            return
