"""Bringing a build's objects up to date with what its step makes now, around what the artist has done to them.

The objects stay the same datablocks, so all that points to them goes on doing so. A value is written only where the
step's own result has changed.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...storage.builds import Part
from ..inspection.context import layer_objects
from ..inspection.datablocks import data_kinds, kind_of
from ..inspection.space import evaluate
from ..merging import identities
from ..merging.adoption import Adoption, name_if_free
from ..merging.excerpts import Entry
from ..merging.properties import POSITIONS, TOPOLOGY, Path, Table, changed_in, print_of
from ..merging.removal import remove_all, replace_all, unused_without
from ..merging.writing import Writer, fits, set_parent
from . import placing
from .instances import Instance
from .parts import (
    SHAPE_KEYS,
    PartReader,
    described,
    is_object_key,
    kin_of,
    matrix_of,
    outside_key,
    own_matrix,
)

# Where the artist has set one of these, that holds even if the step's own value changes.
_ARTISTS_OWN = ("materials", "material_slots", "parent_type", "parent_bone", "animation_data", "rotation_mode")
_ACTION = ("animation_data", "action")


class _PartWriter(PartReader, Writer):
    pass


@dataclass
class Made:
    """What the step made in the second Blender, from its opened excerpt."""

    loaded: dict[Any, Entry]
    keys: list[str]
    items: dict[str, Any] = field(init=False)
    tables: dict[str, Table] = field(init=False)
    parts: dict[str, Part] = field(init=False)

    def __post_init__(self) -> None:
        by_key = {entry.key: item for item, entry in self.loaded.items()}
        self.items = {key: by_key[key] for key in self.keys}
        reader = PartReader(lambda item: self.loaded[item].key if item in self.loaded else outside_key(item))
        self.tables = {key: reader.read(item) for key, item in self.items.items()}
        keys = {item: key for key, item in self.items.items()}
        self.parts = {key: described(item, self.tables[key], keys) for key, item in self.items.items()}


class Rebuild:
    def __init__(self, instance: Instance) -> None:
        self._old = dict(instance.build.parts)
        self._left_out = {*instance.build.left_out, *instance.deleted()}
        # By key, the build's datablocks in the open file.
        self.parts, self._shared = instance.all_parts()
        self._keys = {item: key for key, item in self.parts.items()}
        self._adoption = Adoption({}, self._find)
        self._loaded: dict[Any, Entry] = {}
        self._writer = _PartWriter(self._name_of, self._counterpart)
        self._tables = {key: self._writer.read(item) for key, item in self.parts.items()}
        self._edited = {
            key for key in self.parts if self._is_artists(key, TOPOLOGY) or self._is_artists(key, POSITIONS)
        }
        self._aspects: dict[str, set[str]] = {}
        # The names that new objects are to have.
        self._names: dict[Any, str] = {}
        # Old data that goes unless something else uses it.
        self._spare: list[Any] = []
        # By a part's name, the artist's work on it that has not outlasted the rebuild.
        self.lost: dict[str, set[str]] = defaultdict(set)

    def edited_by_hand(self) -> list[str]:
        """The names of the objects whose mesh is no longer as it was built."""
        return sorted(item.name for key, item in self._objects().items() if self._old[key].data in self._edited)

    def _objects(self) -> dict[str, Any]:
        return {key: item for key, item in self.parts.items() if is_object_key(key)}

    def _is_artists(self, key: str, path: Path) -> bool:
        return path in self._tables[key] and print_of(path, self._tables[key][path]) not in self._old[key].prints

    def _name_of(self, item: Any) -> str:
        if item in self._loaded:
            return self._loaded[item].key
        return self._keys.get(item) or self._adoption.keys.get(item) or outside_key(item)

    def _find(self, key: str) -> Any:
        kind, _, name = key.partition(":")
        if key in self.parts or kind not in data_kinds():
            return self.parts.get(key)
        items = getattr(bpy.data, kind)
        own = items.get((name, None))
        return own or next((item for item in items if item.name_full == name and item not in self._loaded), None)

    def _counterpart(self, item: Any) -> Any:
        if item in self._keys:
            return self.parts.get(self._keys[item], item)
        return self._adoption.counterpart(item)

    def _set(self, key: str, item: Any) -> None:
        self.parts[key], self._keys[item] = item, key

    def take(self, made: Made) -> None:
        """Call it while the excerpt is open, and `finish` afterwards."""
        self._loaded, self._writer = made.loaded, _PartWriter(self._name_of, self._counterpart)
        self._adoption = Adoption(made.loaded, self._find, left_out=self._left_out)
        motions = self._motions()
        self._remove([key for key in self._objects() if key not in made.items], motions)
        with placing.carrying_children(set(self._objects().values())):
            new = [key for key in made.keys if is_object_key(key) and key not in {*self.parts, *self._left_out}]
            for key in new:
                motions[key] = motions.get(self._add(key, made), motions[""])
            self._place(made, motions)
        for key in [key for key in made.keys if key in self._tables]:
            self._update(key, made)
        self._adoption.finish()
        for key, copy in self._adoption.copies.items():
            if key in made.items:
                self._set(key, copy)
        self._spare += [self.parts.pop(key) for key in list(self.parts) if key not in made.items]
        self._names = {self.parts[key]: made.items[key].name for key in new}

    def finish(self) -> None:
        self._adoption.take_names()
        for item, name in self._names.items():
            name_if_free(item, name)
        evaluate()
        for item in self._names.keys() & set(layer_objects().selected):
            item.select_set(False)
        unused = unused_without(set(), {*self._spare, *self.parts.values()} - set(self._objects().values()))
        self.parts = {key: item for key, item in self.parts.items() if item not in unused}
        remove_all(unused)

    def _motions(self) -> dict[str, Any]:
        """What the artist has done to each object, and under "" to the whole."""
        objects = self._objects()
        now = {key: own_matrix(item, self._keys.__contains__) for key, item in objects.items()}
        # Where the step's own keyframes move an object, its place at this frame says nothing of the artist.
        played = {key for key in objects if self._has_own_animation(key)}
        edited = {key for key in objects if self._old[key].data in self._edited}
        motions = {key: placing.motion_between(self._old[key], now[key]) for key in objects.keys() - played - edited}
        whole = placing.most_common(motions[key] for key in sorted(motions))
        motions |= {key: placing.motion_of_edited(objects[key], self._old[key], now[key], whole) for key in edited}
        return motions | {key: motions.get(self._old[key].parent, whole) for key in played} | {"": whole}

    def _has_own_animation(self, key: str) -> bool:
        table = self._tables.get(key, {})
        drivers = [path for path in table if path[:2] == ("animation_data", "drivers")]
        return any(table.get(path) and not self._is_artists(key, path) for path in (_ACTION, *drivers))

    def _remove(self, keys: list[str], motions: dict[str, Any]) -> None:
        """Removes the objects that the step no longer makes."""
        going = {self.parts[key] for key in keys}
        users = bpy.data.user_map(subset=list(going), value_types={"OBJECT"}) if going else {}
        staying = self._objects().keys() - keys
        # A move is not lost if a part that stays has made it too. Where none stays, the new ones follow the whole.
        shared = np.array([Matrix(), *(motions[key] for key in staying or [""])])
        for key in keys:
            item = self.parts[key]
            # What was done to all the legs is not lost with one of them.
            kin = [other for other in staying if kin_of(other) == kin_of(key)]
            own = self._artists_aspects(key).difference(*map(self._artists_aspects, kin))
            if not np.isclose(shared, np.array(motions[key]), atol=1e-3).all(axis=(1, 2)).any():
                own.add("placement")
            used = {f"its use by {user.name}" for user in users[item] if user not in self._keys}
            self.lost[item.name] |= own | used
        for key in keys:
            del self.parts[key], self._tables[key]
        self._keys = {item: key for item, key in self._keys.items() if item not in going}
        remove_all(going)

    def _artists_aspects(self, key: str) -> set[str]:
        keys = [key, *([data] if (data := self._old[key].data) in self._tables.keys() - self._edited else [])]
        for one in set(keys) - self._aspects.keys():
            self._aspects[one] = {_aspect(path) for path in self._tables[one] if self._is_artists(one, path)}
        return {aspect for one in keys for aspect in self._aspects[one]}

    def _add(self, key: str, made: Made) -> str:
        """Returns the key of the object that the new one takes after, if any."""
        objects, source = self._objects(), made.items[key]
        kin = [other for other in objects if kin_of(other) == kin_of(key) and other in self._old]
        if kin := [other for other in kin if self._old[other].data not in self._edited and other in self._tables]:
            like = min(kin, key=lambda other: len(self._artists_aspects(other)))
            item, homes = objects[like].copy(), objects[like].users_collection
            self._take_after(key, like, item)
            data_key, old_data_key = made.parts[key].data, self._old[like].data
            if data_key and data_key not in self.parts and old_data_key in self._tables:
                item.data = item.data.copy()
                self._take_after(data_key, old_data_key, item.data)
            self._tables[key] = self._writer.read(item)
        else:
            like, item = "", self._adoption.adopt(source)
            self._set(key, item)
            own = (self._counterpart(home) for home in made.items.values() if _holds(home, source))
            first = next(iter(objects.values()), None)
            homes = [home for home in own if home] or (first.users_collection if first else [])
            outer = {
                (o.parent, o.matrix_parent_inverse.copy().freeze())
                for o in objects.values()
                if o.parent not in self._keys
            }
            if not source.parent and len(outer) == 1:
                item.parent, item.matrix_parent_inverse = outer.pop()
        scene: Any = bpy.context.scene
        for home in homes or [scene.collection]:
            if not (home.users or home.is_embedded_data):
                scene.collection.children.link(home)
            if item.name not in home.objects:
                home.objects.link(item)
        return like

    def _take_after(self, key: str, like: str, item: Any) -> None:
        self._set(key, item)
        self._old[key], self._tables[key] = self._old[like], self._tables[like]

    def _place(self, made: Made, motions: dict[str, Any]) -> None:
        objects = self._objects()
        is_part = self._keys.__contains__
        spaces = {key: own_matrix(o, is_part) @ o.matrix_basis.inverted_safe() for key, o in objects.items()}
        wanted = {key: motions[key] @ matrix_of(made.parts[key]) for key in objects}
        for key, item in objects.items():
            source, parent_key = made.items[key], made.parts[key].parent
            # Otherwise the artist has chosen its parent.
            is_as_built = key not in self._tables or self._keys.get(item.parent, "") == self._old[key].parent
            if is_as_built and (parent_key or is_part(item.parent)):
                if item.parent != (parent := objects.get(parent_key)):
                    set_parent(item, parent, like=source)
                if parent and not placing.is_close(item.matrix_parent_inverse, source.matrix_parent_inverse):
                    item.matrix_parent_inverse = source.matrix_parent_inverse
            space = Matrix()
            if is_part(item.parent) and item.parent_type == "OBJECT":
                above = wanted[self._keys[item.parent]]
                if not (is_as_built or placing.is_close(above @ item.matrix_parent_inverse, spaces[key])):
                    item.matrix_parent_inverse = above.inverted_safe() @ spaces[key]
                space = above @ item.matrix_parent_inverse
            is_artists = key in self._tables and not self._has_own_animation(key)
            placing.set_basis(item, space.inverted_safe() @ wanted[key], keys_are_artists=is_artists)

    def _update(self, key: str, made: Made) -> None:
        source, wanted, present, base = made.items[key], made.tables[key], self._tables[key], self._old[key].prints
        paths = [
            path
            for path in changed_in(wanted, present, base)
            if not (path[0] in _ARTISTS_OWN and self._is_artists(key, path))
        ]
        if not (paths or key in self._edited):
            return
        self._make_own(key)
        item = self.parts[key]
        has_shape_keys = POSITIONS in paths and (SHAPE_KEYS in present or SHAPE_KEYS in wanted)
        is_replaced = key in self._edited or TOPOLOGY in paths or has_shape_keys
        lost = [path for path in paths if path[0] == "attributes" and self._is_artists(key, path)]
        if is_replaced or (failed := self._writer.write(source, wanted, item, paths)):
            new = self._adoption.adopt(source)
            own = [path for path in changed_in(present, wanted, base) if path not in (*paths, TOPOLOGY, POSITIONS)]
            carried = [path for path in own if fits(path, item, present, wanted)]
            lost += [path for path in ([] if is_replaced else failed) if self._is_artists(key, path)]
            lost += {*own}.difference(carried).union(self._writer.write(item, present, new, carried))
            self._replace(key, new)
        if lost and key not in self._edited:
            owner = self.parts.get(key.removesuffix("/data"), self.parts[key])
            self.lost[owner.name] |= set(map(_aspect, lost))

    def _make_own(self, key: str) -> None:
        """Gives this build its own copy of what a duplicate uses too."""
        if key not in self._shared:
            return
        self._shared.remove(key)
        self._set(key, self.parts[key].copy())
        for other, table in self._tables.items():
            if paths := [
                path for path, value in table.items() if value == key or (type(value) is list and key in value)
            ]:
                self._make_own(other)
                self._writer.point_anew(self.parts[other], paths)

    def _replace(self, key: str, new: Any) -> None:
        old = self.parts[key]
        if kind_of(old) == "objects":
            set_parent(new, old.parent, like=old)
            for name in placing.TRANSFORMS:
                setattr(new, name, getattr(old, name))
        identities.inherit(new.session_uid, identities.key_of(old.session_uid))
        self._adoption.keeps_name(new)
        del self._keys[old]
        replace_all({old: new})
        self._set(key, new)


def _holds(collection: Any, item: Any) -> bool:
    return isinstance(collection, bpy.types.Collection) and collection.objects.get(item.name) == item


def _aspect(path: Path) -> str:
    """The artist's word for a value."""
    if path[0] == "attributes":
        return {"material_index": "materials of faces", "sharp_face": "shading"}.get(path[1].key, path[1].key)
    return path[0].replace("_", " ").removesuffix(" data") if isinstance(path[0], str) else "custom properties"
