"""A few datablocks of a saved copy, as a small .blend file of their own."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...core.errors import AxiomError
from ..inspection.blend.blocks import addresses_in, read_datablocks, write_excerpt
from ..inspection.datablocks import all_kinds, data_kinds
from ..inspection.snapshot import Datablock, Snapshot

# Python cannot read what uses one of these unless the real one is there. Shape keys load only with their mesh.
_NEVER_LEFT_OUT = ("armatures", "node_groups", "collections", "shape_keys")
_WITH_SHAPE_KEYS = ("meshes", "curves", "lattices")
# These belong to where they are, and not to what points to them.
_PLACES = ("objects", "collections", "scenes")


class Entry(NamedTuple):
    address: int
    # Such as "objects".
    kind: str
    name: str
    # What the excerpt's owner knows the datablock by.
    key: str
    # Otherwise the excerpt has only a placeholder, for others to point to.
    is_whole: bool
    # Linking a datablock clears this.
    has_fake_user: bool
    # The path of the file that it is linked from, if it is.
    library: str


@dataclass(frozen=True)
class Excerpt:
    path: Path
    entries: list[Entry]

    def snapshot(self, number_of: Callable[[str], int], keys: Set[str]) -> Snapshot:
        """The datablocks with these keys, each under the number that `number_of` gives for its key."""
        uids = {entry.address: number_of(entry.key) for entry in self.entries}
        wanted = {entry.address: entry for entry in self.entries if entry.key in keys}
        names: dict[str, dict[int, str]] = {kind: {} for kind in all_kinds()}
        for address, entry in wanted.items():
            names[entry.kind][uids[address]] = entry.name
        found = (stored for library, stored, _ in read_datablocks(self.path, {}) if not library)
        states = {uids[stored.address]: Datablock(stored, uids) for stored in found if stored.address in wanted}
        return Snapshot.of_part(names, uids, states)

    @contextmanager
    def opened(self) -> Iterator[dict[Any, Entry]]:
        """Links the datablocks and placeholders into the open file for the duration. Yields each with its entry."""
        data: Any = bpy.data
        earlier = set(data.libraries)
        try:
            with data.libraries.load(str(self.path), link=True) as (_, target):
                for kind in {entry.kind for entry in self.entries} - {"shape_keys"}:
                    setattr(target, kind, [e.name for e in self.entries if e.kind == kind and e.is_whole])
            loaded = self._loaded(libraries := set(data.libraries) - earlier)
            for library in libraries:  # Its relative paths start where those of the open file do.
                library.filepath = f"//{Path(library.filepath).name}"
            for item in (item for item, entry in loaded.items() if item.use_fake_user != entry.has_fake_user):
                item.use_fake_user = not item.use_fake_user
            yield loaded
        except OSError as error:
            raise AxiomError(f"Axiom's saved copy cannot be read: {error}") from None
        finally:
            data.batch_remove(set(data.libraries) - earlier)

    def _loaded(self, libraries: set[Any]) -> dict[Any, Entry]:
        by_name = {(entry.kind, _name_in_file(number, entry)): entry for number, entry in enumerate(self.entries)}
        return {
            item: by_name[kind, item.name]
            for kind in {entry.kind for entry in self.entries}
            for item in getattr(bpy.data, kind)
            if item.library in libraries and (kind, item.name) in by_name
        }


def link_again(entry: Entry) -> Any:
    """Links a datablock from its own library. None if that no longer has it."""
    data: Any = bpy.data
    with suppress(OSError):
        with data.libraries.load(
            bpy.path.abspath(entry.library), link=True, relative=entry.library.startswith("//")
        ) as (there, wanted):
            setattr(wanted, entry.kind, [name for name in getattr(there, entry.kind) if name == entry.name])
        return next(iter(getattr(wanted, entry.kind)), None)
    return None


def _name_in_file(number: int, entry: Entry) -> str:
    """Datablocks from two libraries can share a name, which placeholders must not."""
    return entry.name if entry.is_whole else f"placeholder {number}"


def used_by(snapshot: Snapshot, uids: Iterable[int]) -> set[int]:
    """What these datablocks point to, and they themselves."""
    states = (snapshot.datablocks[uid].stored for uid in uids if uid in snapshot.datablocks)
    return {snapshot.uids[address] for address in addresses_in(states, snapshot.uids)}


def with_contents(snapshot: Snapshot, uids: set[int]) -> set[int]:
    """Of these and all that they lead to, what lives only by being used, such as meshes, materials and images."""
    kinds = [kind for kind in data_kinds() if kind not in _PLACES]
    return _closure(snapshot, {uid for uid in uids if snapshot.kind_of(uid) in kinds}, kinds)


def _closure(snapshot: Snapshot, start: set[int], kinds: Iterable[str]) -> set[int]:
    allowed = set(itertools.chain.from_iterable(snapshot.names[kind] for kind in kinds))
    reached, latest = set(start), start
    while latest := (used_by(snapshot, latest) & allowed) - reached:
        reached |= latest
    return reached & snapshot.datablocks.keys()


def whole_with(snapshot: Snapshot, uids: set[int]) -> set[int]:
    """What an excerpt of these datablocks has to hold."""
    keys = uids & snapshot.names["shape_keys"].keys()
    owners = used_by(snapshot, keys) & {uid for kind in _WITH_SHAPE_KEYS for uid in snapshot.names[kind]}
    return _closure(snapshot, uids | owners, _NEVER_LEFT_OUT)


def save_excerpt(
    copy: Path,
    snapshot: Snapshot,
    whole: set[int],
    target: Path,
    key_of: Callable[[int], str],
    also: Set[int] = frozenset(),
) -> Excerpt:
    """`snapshot` is that of `copy`, and `whole` comes from `whole_with`. `also` get entries even if unused."""
    addresses = {uid: address for address, uid in snapshot.uids.items()}
    needed = (used_by(snapshot, whole) | whole | also) & addresses.keys()
    protected = {uid for uid in whole if snapshot.datablocks[uid].stored.has_fake_user}

    def source_of(uid: int) -> str:
        library = bpy.data.libraries.get(snapshot.linked.get(uid, ""))
        return library.filepath if library else ""

    entries = [
        Entry(
            addresses[uid], kind, snapshot.names[kind][uid], key_of(uid), uid in whole, uid in protected, source_of(uid)
        )
        for kind in data_kinds()
        for uid in sorted(needed & snapshot.names[kind].keys())
    ]
    placeholders: Mapping[int, str] = {
        entry.address: snapshot.code_at(entry.address) + _name_in_file(number, entry)
        for number, entry in enumerate(entries)
        if not entry.is_whole and entry.kind != "shape_keys"
    }
    write_excerpt(copy, target, sorted((snapshot.spans[uid] for uid in whole), key=lambda s: s.start), placeholders)
    return Excerpt(target, entries)
