"""The differences between two snapshots, as the list in a report."""

from collections import defaultdict

from ...core.report import Changes
from .build_marks import is_record_name
from .datablocks import label_of
from .differences import BUILD, SELECTION, Path, differences, edits
from .snapshot import Snapshot

SELECTION_LABEL = "Selection"


def compare(before: Snapshot, after: Snapshot) -> Changes:
    return listed(differences(before, after), before, after)


def compare_edits(before: Snapshot, after: Snapshot) -> Changes:
    """Like `compare`, with only what undo covers."""
    return listed(edits(before, after), before, after)


def aspects_in(paths: set[Path]) -> dict[int, set[str]]:
    """For each datablock that was modified, in which aspects."""
    aspects: dict[int, set[str]] = defaultdict(set)
    for path in paths:
        if len(path) > 1:
            aspects[path[0]].add(path[1])
    return aspects


def listed(paths: set[Path], before: Snapshot, after: Snapshot) -> Changes:
    # Most edits move the selection too, which is worth a mention only on its own.
    unselected = {path for path in paths if path[1:2] != (SELECTION,)}
    if not unselected:
        return Changes(modified={SELECTION_LABEL: [SELECTION]} if paths else {})
    # The same goes for what a build remembers, which is never listed as a text.
    texts = before.names["texts"] | after.names["texts"]
    unselected = {path for path in unselected if not is_record_name(texts.get(path[0], ""))}
    unselected = {path for path in unselected if path[1:2] != (BUILD,)} or unselected
    aspects = aspects_in(unselected)
    came_or_went = {path[0] for path in unselected if len(path) == 1}
    # An object's mesh, light or camera is reported as part of the object.
    for uid, owners in owners_of({*aspects, *came_or_went}, before, after).items():
        own = {"data name" if aspect == "name" else aspect for aspect in aspects.pop(uid, ())}
        for owner in owners:
            aspects[owner] |= own
        came_or_went.discard(uid)
    changes = Changes()
    for kind in sorted(after.names, key=lambda kind: kind != "objects"):
        old, new = before.names[kind], after.names[kind]
        changes.added += sorted(label_of(kind, new[uid]) for uid in came_or_went & new.keys())
        changes.removed += sorted(label_of(kind, old[uid]) for uid in came_or_went & old.keys())
        for uid in sorted(aspects.keys() & old.keys() & new.keys()):
            if aspects[uid]:
                changes.modified[label_of(kind, new[uid])] = sorted(aspects[uid])
    for snapshot in (before, after):
        names = snapshot.names["objects"]
        changes.types |= {names[uid]: snapshot.object_type(uid) for uid in {*aspects, *came_or_went} & names.keys()}
    return changes


def owners_of(uids: set[int], before: Snapshot, after: Snapshot) -> dict[int, set[int]]:
    """For each of these that is the data of objects, such as a mesh: those objects."""
    owners = defaultdict(set)
    if data := uids - after.names["objects"].keys() - before.names["objects"].keys() - after.names["scenes"].keys():
        states = {
            uid: snapshot.datablocks.get(uid) for snapshot in (before, after) for uid in snapshot.names["objects"]
        }
        for uid, state in states.items():
            if state and (target := state.data) in data:
                owners[target].add(uid)
    return owners


def with_owners(before: Snapshot, after: Snapshot, aspects: dict[int, set[str]]) -> dict[int, set[str]]:
    """`aspects`, with each change to a mesh, a light or the like also counted for the objects that have it."""
    spread = dict(aspects)
    for uid, owners in owners_of(set(aspects), before, after).items():
        for owner in owners:
            spread[owner] = spread.get(owner, set()) | aspects[uid]
    return spread
