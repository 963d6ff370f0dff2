"""Finding the rest of a build from one of its objects."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...storage.builds import Build
from ..inspection import build_marks
from ..inspection.build_marks import build_of, is_part, mark_of
from ..inspection.datablocks import data_kinds
from ..inspection.space import world_matrix
from .parts import is_object_key, matrix_of, name_in


@dataclass(frozen=True)
class Instance:
    """One build in the file. Its duplicates have the same record, and are other instances."""

    build: Build
    # By key, its objects that are still there.
    objects: dict[str, Any]

    @classmethod
    def of(cls, item: Any) -> "Instance":
        if not is_part(item):
            raise AxiomError(
                f"{item.name} is not part of a build, so it has no values to change. Edit it with other tools."
            )
        build = build_of(item)
        group = next((group for group in _groups(mark_of(item)["record"], build, item) if item in group.values()), None)
        if not group:
            raise AxiomError(
                f"The record of {item.name} does not know it. It is whole, and Make Permanent drops the record."
            )
        return cls(build, group)

    def require_local(self) -> None:
        for item in self.objects.values():
            if source := item.library or (item.override_library and item.override_library.reference.library):
                raise AxiomError(f"{item.name} is linked from {source.name}. Adjust it in that file, or make it local.")

    def deleted(self) -> list[str]:
        """The keys of the objects that have gone since the last rebuild."""
        wanted = filter(is_object_key, self.build.parts.keys() - self.build.left_out)
        return sorted(key for key in wanted if key not in self.objects)

    def all_parts(self) -> tuple[dict[str, Any], set[str]]:
        """Its objects with the data and materials that they use, and the keys of those that other builds use too."""
        parts, own, found = dict(self.objects), set(self.objects.values()), set()
        for key, item in self.objects.items():
            if (data_key := self.build.parts[key].data) and item.data and item.data not in found:
                found.add(parts.setdefault(data_key, item.data))
        marked = [
            item
            for kind in {name_in(key)[0] for key in self.build.parts}.intersection(data_kinds()) - {"objects"}
            for item in getattr(bpy.data, kind)
            if mark_of(item).get("family") == self.build.family and mark_of(item)["part"] in self.build.parts
        ]
        data = {key: item for key, item in parts.items() if item not in own}
        users = _objects_using([*marked, *data.values()])
        shared = {key for key, item in data.items() if item.library or users[item] - own}
        for item in sorted(marked, key=lambda item: -len(users[item] & own)):
            if users[item] & own and parts.setdefault(key := mark_of(item)["part"], item) == item:
                shared.update([key] if item.library or any(map(is_part, users[item] - own)) else [])
        return parts, shared


def _objects_using(items: list[Any]) -> dict[Any, set[Any]]:
    """Directly or through others. A collection is used by what is in it."""
    users: dict[Any, set[Any]] = {}
    latest = [item for item in items if not isinstance(item, bpy.types.Collection)]
    while latest:
        users |= bpy.data.user_map(subset=latest)
        ends = (bpy.types.Object, bpy.types.Scene, bpy.types.Collection)
        latest = list({user for item in latest for user in users[item] if not isinstance(user, ends)} - users.keys())

    def objects_using(item: Any) -> set[Any]:
        if isinstance(item, bpy.types.Collection):
            return set(item.all_objects)
        reached, pending = {item}, [item]
        for one in pending:
            pending += (new := users.get(one, set()) - reached)
            reached |= new
        return {user for user in reached if isinstance(user, bpy.types.Object)}

    return {item: objects_using(item) for item in items}


def _groups(record: Any, build: Build, asked: Any) -> list[dict[str, Any]]:
    """Sorts the objects that have this record into wholes.

    Blender leaves no sign of which duplicates were made together. So they go by a common parent, then by having been
    moved alike, and then by their age.
    """
    copies: dict[str, list[Any]] = defaultdict(list)
    for item in sorted(bpy.data.user_map(subset=[record])[record], key=lambda item: item.session_uid):
        if isinstance(item, bpy.types.Object) and (item.users or item == asked):
            key = mark_of(item).get("part", "")
            copies[key] += [item] if key in build.parts and is_object_key(key) else []
    if all(len(items) < 2 for items in copies.values()):
        return [{key: items[0] for key, items in copies.items() if items}]
    members = {item for items in copies.values() for item in items}

    def root(item: Any) -> Any:
        while item.parent in members:
            item = item.parent
        return item

    def moved_by(item: Any) -> Hashable:
        motion = world_matrix(item) @ matrix_of(build.parts[mark_of(item)["part"]]).inverted_safe()
        return tuple(np.round(np.array(motion), 2).ravel())

    signs: list[Callable[[Any], Hashable]] = [
        root,
        lambda item: (moved_by(item), root(item).parent, item.users_collection),
        moved_by,
        lambda item: (root(item).parent, item.users_collection),
        lambda item: None,
    ]
    ordered = sorted(copies, key=lambda key: (-len(copies[key]), key))
    groups = [{ordered[0]: item} for item in copies[ordered[0]]]
    known = [[{sign(item)} for item in copies[ordered[0]]] for sign in signs]
    for key in ordered[1:]:
        waiting = {item: [sign(item) for sign in signs] for item in copies[key]}
        for level, seen in enumerate(known):
            open_groups = defaultdict(list)
            for number in (number for number in reversed(range(len(groups))) if key not in groups[number]):
                for value in seen[number]:
                    open_groups[value].append(number)
            for item, values in list(waiting.items()):
                numbers = open_groups[values[level]]
                while numbers and key in groups[numbers[-1]]:
                    numbers.pop()
                if numbers:
                    groups[number := numbers.pop()][key] = item
                    for seen_by_group, value in zip(known, waiting.pop(item), strict=True):
                        seen_by_group[number].add(value)
    return groups


def make_permanent(item: Any) -> list[str]:
    """Ends the build that the object is part of. Returns the names of its objects."""
    try:
        instance = Instance.of(item)
    except AxiomError:  # The record is of no use, so all that share it may as well forget it.
        record = mark_of(item).get("record")
        objects = [
            other for other in bpy.data.objects if other == item or (record and mark_of(other).get("record") == record)
        ]
        instance_parts = {other for other in objects if not other.library}
    else:
        instance.require_local()
        parts, shared = instance.all_parts()
        objects, instance_parts = list(instance.objects.values()), {parts[key] for key in parts.keys() - shared}
    for part in instance_parts:
        part.pop(build_marks.PROPERTY, None)
    build_marks.remove_unused_records()
    return sorted(other.name for other in objects)


def belonging_to(objects: list[Any]) -> list[Any]:
    """What later rebuilds have added to these objects' builds."""
    found: dict[Any, None] = {}
    for item in objects:
        if item not in found and isinstance(item, bpy.types.Object) and is_part(item):
            try:
                instance = Instance.of(item)
            except AxiomError:
                continue
            found |= dict.fromkeys([mark_of(item)["record"], *instance.all_parts()[0].values()])
    return list(found)
