"""Notes the tools and the operators that a step runs. Whether they changed anything is settled later."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import bmesh
import bpy

from ....core.report import Json
from ....transcript.step_words import argument_words, row_for
from ...findings.tracing.trace import READING_ERRORS
from ...inspection.arrays import read_all

Result = TypeVar("Result")
Counts = tuple[int, int, int]


@dataclass
class Act:
    row: Json
    what: list[str] = field(default_factory=list)
    count: int = 0
    # The session_uid of each object that it worked on. None if it was not aimed at objects.
    targets: set[int] | None = None
    # A BMesh does not know its mesh, which is found by the size that the BMesh had when it was written.
    written: Counts | None = None
    # False for a tool that only reads.
    has_effect: bool = True


class Acts:
    def __init__(self) -> None:
        self.done: list[Act] = []
        # By the id of a BMesh that was read from a mesh, what was done to it since it was last written.
        self._unwritten: dict[int, list[Act]] = {}

    def around_tool(self, name: str, arguments: Json, run: Callable[[], Result], *, has_effect: bool) -> Result:
        if not (row := row_for(name, arguments)):
            return run()
        act = Act(row, argument_words(row, arguments), has_effect=has_effect)
        is_aimed = "needs" in row and "{names}" in row["words"]
        result = self._around(act, _named_objects(arguments), run) if is_aimed else run()
        if "count" in row and isinstance(result, dict):
            act.count = result[row["count"]]
        if not is_aimed:
            self.done.append(act)
        return result

    def around_operator(self, dotted: str, arguments: Json, run: Callable[[], Result]) -> Result:
        if not (row := row_for(dotted, arguments)):
            return run()
        context: Any = bpy.context
        act = Act(row)
        objects: list[Any] = []
        with suppress(*READING_ERRORS):
            is_editing = context.mode == "EDIT_MESH"
            objects = (
                context.objects_in_mode if is_editing else [context.active_object, *context.selected_editable_objects]
            )
            for item in objects if is_editing and "count" in row else ():
                mesh = bmesh.from_edit_mesh(item.data)
                act.count += _count(row, [part for part in getattr(mesh, row["count"].split()[-1]) if part.select])
        return self._around(act, [item for item in objects if item], run)

    def around_bmesh_operator(self, dotted: str, mesh: Any, arguments: Json, run: Callable[[], Result]) -> Result:
        if not ((row := row_for(dotted, arguments)) and isinstance(mesh, bmesh.types.BMesh) and mesh.is_valid):
            return run()
        act, before = Act(row), _counts(mesh)
        with suppress(*READING_ERRORS):
            if "count" in row:
                given = (arguments.get(key) for key in ("geom", "edges", "faces"))
                # Not an iterator, which counting would use up.
                act.count = _count(row, next((parts for parts in given if hasattr(parts, "__len__")), ()))
        result = run()
        if _counts(mesh) != before:
            if mesh.is_wrapped:
                context: Any = bpy.context
                edited = (item for item in context.objects_in_mode if item.type == "MESH")
                act.targets = {item.session_uid for item in edited if bmesh.from_edit_mesh(item.data) is mesh}
                self.done.append(act)
            elif id(mesh) in self._unwritten:
                self._unwritten[id(mesh)].append(act)
        return result

    def reading(self, owner: Any, name: str) -> None:
        """Is told when a script reaches for a method that fills a BMesh or writes it."""
        if not (isinstance(owner, bmesh.types.BMesh) and owner.is_valid):
            return
        if name == "to_mesh":
            for act in (acts := self._unwritten.get(id(owner), [])):
                act.written = _counts(owner)
            self.done += acts
            acts.clear()
        elif name in ("from_mesh", "from_object"):
            self._unwritten[id(owner)] = []

    def _around(self, act: Act, objects: list[Any], run: Callable[[], Result]) -> Result:
        """Keeps the objects that show the row's sign, so that an idle act gets no credit for a later one's work."""
        sign = act.row.get("sign")
        before = [(item, _state(item, sign)) for item in objects]
        result = run()
        act.targets = set()
        for item, state in before if result != {"CANCELLED"} else ():
            with suppress(ReferenceError):
                if state is None or state != _state(item, sign):
                    act.targets.add(item.session_uid)
        self.done.append(act)
        return result


def _named_objects(arguments: Json) -> list[Any]:
    names = arguments.get("object_names") or filter(None, [arguments.get("object_name")])
    objects = list(filter(None, map(bpy.data.objects.get, names))) or list(bpy.context.selected_objects or ())
    return objects + [child for item in objects if item.type == "EMPTY" for child in item.children_recursive]


def _state(item: Any, sign: str | None) -> Any:
    if sign == "matrix":
        return item.matrix_basis.copy()
    if sign == "modifiers":
        return len(item.modifiers)
    if sign == "smoothness" and item.type == "MESH":
        return read_all(item.data.polygons, "use_smooth", "?").tobytes()
    if sign == "size" and item.type == "MESH":
        return _counts(bmesh.from_edit_mesh(item.data)) if item.data.is_editmode else counts_of_mesh(item.data)
    return item.type if sign else None


def counts_of_mesh(mesh: Any) -> Counts:
    return len(mesh.vertices), len(mesh.edges), len(mesh.polygons)


def _counts(mesh: Any) -> Counts:
    return len(mesh.verts), len(mesh.edges), len(mesh.faces)


def _count(row: Json, parts: Any) -> int:
    *qualities, elements = row["count"].split()
    kind = {"verts": bmesh.types.BMVert, "edges": bmesh.types.BMEdge, "faces": bmesh.types.BMFace}[elements]
    return len({part for part in parts if type(part) is kind and all(getattr(part, name) for name in qualities)})
