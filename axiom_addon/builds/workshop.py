"""In the second Blender: running a build's step again, on a copy of the file that is made to look as the step found it.

Only the parts come back to the artist's Blender. Whatever else the step does stays in the copy.
"""

import uuid
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.names import stem
from ...core.report import Json
from ...storage.builds import Input
from ...storage.fields import AdjustableStep
from ..inspection.arrays import corners_of
from ..inspection.blend_copy import WorkingCopy
from ..inspection.build_marks import PROPERTY
from ..inspection.datablocks import data_kinds
from ..inspection.dependencies import with_inputs
from ..inspection.layout import Layout
from ..inspection.snapshot import Snapshot, take_snapshot
from ..inspection.space import evaluate
from ..merging.excerpts import save_excerpt, whole_with
from .instances import Instance
from .parts import keyed_parts, name_in, new_datablocks, outside_key, shape_of
from .remembering import MAX_OBJECTS, inputs_of

_BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def order_for(instance: Instance, *, is_bare: bool) -> Json:
    """In the artist's Blender: what `Workshop` needs, as plain values. A bare scene has only the build's inputs."""
    build = instance.build
    return {
        "objects": [item.name for item in instance.objects.values()],
        "names": sorted({name_in(key) for key in build.parts if not key.endswith("/data")}),
        "inputs": list(map(asdict, build.inputs)),
        "is_bare": is_bare,
        **{name: getattr(build, name) for name in ("frame", "cursor", "selected")},
    }


def present_input(entry: Input, instance: Instance) -> Any:
    """The datablock that the step will find for this input, unless it gets a stand-in."""
    item = getattr(bpy.data, entry.kind).get(entry.name) if entry.kind in data_kinds() else None
    return None if entry.was_removed or item in instance.objects.values() else item


class Workshop:
    def __init__(self, order: Json) -> None:
        """Sets the open copy up."""
        self._inputs = [Input(**entry) for entry in order["inputs"] if entry["kind"] in data_kinds()]
        # By session_uid, for what has had to give up its name.
        self._keys: dict[int, str] = {}
        bpy.data.batch_remove([bpy.data.objects[name] for name in order["objects"]])
        self._free_names(order["names"])
        if order["is_bare"]:
            self._clear_the_scene()
        context: Any = bpy.context
        if context.scene.frame_current != order["frame"]:
            context.scene.frame_set(order["frame"])
        context.scene.cursor.location = order["cursor"]
        for entry in self._inputs:
            item = getattr(bpy.data, entry.kind).get(entry.name) or _stand_in_for(entry)
            if entry.kind == "objects":
                item.matrix_world = Matrix(np.reshape(entry.matrix, (4, 4)).T.tolist())
        evaluate()
        objects = context.view_layer.objects
        selected = [objects[name] for name in order["selected"] if name in objects]
        for item in {*objects.selected, *selected}:
            item.select_set(item in selected)
        objects.active = selected[0] if selected else None
        self.before, self._layout = take_snapshot(), Layout()

    def _clear_the_scene(self) -> None:
        """Each operator takes time for every object in the scene."""
        objects: Any = bpy.data.objects
        named = [objects[entry.name] for entry in self._inputs if entry.kind == "objects" and entry.name in objects]
        needed = {*with_inputs(named), *(child for item in named for child in item.children_recursive)}
        for entry in (entry for entry in self._inputs if entry.kind == "collections"):
            needed.update(getattr(bpy.data.collections.get(entry.name), "all_objects", ()))
        bpy.data.batch_remove([item for item in objects if item not in needed and not item.library])

    def _free_names(self, names: list[tuple[str, str]]) -> None:
        """A script finds its parts again by name, and must not find those of a duplicate."""
        stems = defaultdict(set)
        for kind, name in [*names, *((entry.kind, stem(entry.name)) for entry in self._inputs if entry.was_removed)]:
            stems[kind].add(name)
        keeps_name = {(entry.kind, entry.name) for entry in self._inputs if not entry.was_removed}
        for kind in stems.keys() & data_kinds():
            for item in list(getattr(bpy.data, kind)):
                if stem(item.name) in stems[kind] and (kind, item.name) not in keeps_name and not item.library:
                    self._keys[item.session_uid], item.name = outside_key(item), uuid.uuid4().hex

    def collect(self, step: AdjustableStep, folder: Path) -> Json:
        """After the step: writes what it made to an excerpt in the folder, and describes that. Or gives a `problem`."""
        objects = [item for item in new_datablocks(self.before, "objects") if item.users]
        if not 0 < len(objects) <= MAX_OBJECTS:
            return {"problem": f"That would make {len(objects):,} objects, and a build has from 1 to {MAX_OBJECTS:,}."}
        parts = keyed_parts(objects, self.before)
        for item in parts.values():
            item.pop(PROPERTY, None)
        keys = self._keys | {item.session_uid: key for key, item in parts.items()}
        copy = WorkingCopy(is_recoverable=False)
        after = Snapshot(copy.path)

        def key_of(uid: int) -> str:
            kind = after.kind_of(uid) or ""
            library = f" [{after.linked[uid]}]" if uid in after.linked else ""
            return keys.get(uid) or f"{kind}:{self.before.names[kind].get(uid) or after.names[kind][uid]}{library}"

        whole = whole_with(after, {item.session_uid for item in parts.values()})
        excerpt = save_excerpt(copy.path, after, whole, folder / f"made-{uuid.uuid4().hex}.blend", key_of)
        inputs = list(map(asdict, inputs_of(step, [], self.before, self._layout)))
        made = set(objects)
        shapes = {keys[item.session_uid]: shape_of(item, made) for item in made}
        described = {"parts": list(parts), "shapes": shapes, "inputs": inputs}
        return {"file": excerpt.path.name, "entries": excerpt.entries, **described}


def _stand_in_for(entry: Input) -> Any:
    """Lets a script find what is gone, for example to delete it once more. An object becomes a box of its size."""
    if entry.kind != "objects":
        return getattr(bpy.data, entry.kind).new(entry.name)
    mesh: Any = bpy.data.meshes.new(entry.name)
    mesh.from_pydata(corners_of(*np.reshape(entry.box, (2, 3))).tolist(), [], _BOX_FACES)
    scene: Any = bpy.context.scene
    scene.collection.objects.link(item := bpy.data.objects.new(entry.name, mesh))
    return item
