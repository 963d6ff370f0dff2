"""A request works on the selection as it was at Send, while the artist goes on selecting other things."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import bpy

from ..inspection.context import in_viewport, layer_objects
from ..inspection.datablocks import session_uids
from ..merging import identities
from .elements import Selected, read_selected, select
from .modes import Mode, enter_object_mode, select_only

_MODES_WITH_ELEMENTS = ("EDIT", "POSE", "EDIT_GPENCIL")


def _current_layer() -> tuple[int, str]:
    context: Any = bpy.context
    return context.scene.session_uid, context.view_layer.name


@dataclass(frozen=True)
class Selection:
    """Objects are known by their `session_uid`, which outlasts renaming and undo."""

    layer: tuple[int, str]
    objects: frozenset[int]
    active: int | None
    mode: Mode
    # Whether Edit Mode selects vertices, edges and faces.
    select_mode: tuple[bool, ...]
    elements: dict[int, dict[str, Selected]]

    @classmethod
    def current(cls, also_inside: Iterable[int] = ()) -> "Selection":
        """Reads the selection, with the selected elements of objects in Edit or Pose Mode and of `also_inside`."""
        with in_viewport():
            objects, mode, settings = layer_objects(), Mode.current(), _tool_settings()
            inside = {*also_inside, *(mode.objects if mode.name in _MODES_WITH_ELEMENTS else ())}
            return cls(
                _current_layer(),
                frozenset(session_uids(objects.selected)),
                objects.active.session_uid if objects.active else None,
                mode,
                tuple(settings.mesh_select_mode),
                {uid: read_selected(item) for uid, item in _found(inside).items()},
            )

    def by_names(self) -> dict[str, Any]:
        """As plain values for another Blender, where the same objects have other session uids."""
        uids = {*self.objects, self.active, *self.mode.objects, *self.elements}
        with in_viewport():
            return asdict(self) | {"names": {uid: item.name_full for uid, item in _found(uids).items()}}

    @classmethod
    def from_names(cls, given: dict[str, Any]) -> "Selection":
        with in_viewport():
            wanted = {name: uid for uid, name in given["names"].items()}
            here = {wanted[o.name_full]: o.session_uid for o in layer_objects() if o and o.name_full in wanted}
            layer = _current_layer()

        mode = Mode(**given["mode"])
        inside = {
            uid: {kind: Selected(**rest) for kind, rest in found.items()} for uid, found in given["elements"].items()
        }
        return cls(layer, given["objects"], given["active"], mode, given["select_mode"], inside).with_uids(here)

    def with_uids(self, here: Mapping[Any, int]) -> "Selection":
        """`here` has the new session uid of each object that is still there."""

        def moved(uids: Iterable[int]) -> frozenset[int]:
            return frozenset(here[uid] for uid in uids if uid in here)

        return replace(
            self,
            objects=moved(self.objects),
            active=here.get(self.active),
            mode=Mode(self.mode.name, here.get(self.mode.active), moved(self.mode.objects)),
            elements={here[uid]: found for uid, found in self.elements.items() if uid in here},
        )

    def after_replays(self) -> "Selection":
        """An object that was brought back from a saved step is another datablock."""
        present = {identities.key_of(uid): uid for uid in session_uids(bpy.data.objects)}
        keys = {uid: identities.key_of(uid) for uid in {*self.objects, *self.mode.objects, self.active or 0}}
        return self.with_uids({uid: present[key] for uid, key in keys.items() if key in present})

    def apply(self, *, enters_mode: bool = True) -> None:
        """Makes this the selection, as far as its objects are still there."""
        with in_viewport():
            enter_object_mode()
            select_only(list(_found(self.objects).values()))
            layer_objects().active = _found({self.active}).get(self.active)
            _tool_settings().mesh_select_mode = self.select_mode
            self._select_elements(of_meshes=True)
            self.mode.enter()  # Edit bones exist only in their mode.
            self._select_elements(of_meshes=False)
            if not enters_mode:
                enter_object_mode()

    def _select_elements(self, *, of_meshes: bool) -> None:
        for uid, item in _found(set(self.elements)).items():
            if (item.type == "MESH") == of_meshes:
                select(item, self.elements[uid])

    def has_objects_here(self) -> bool:
        with in_viewport():
            return bool(_found(self.objects | self.mode.objects))

    def place_left(self) -> str | None:
        """Names the selection's scene and view layer if the artist has switched to another, and otherwise is None."""
        with in_viewport():
            if self.layer == _current_layer():
                return None
        uid, layer = self.layer
        scenes: Any = bpy.data.scenes
        return next((f"{s.name}, {layer}" for s in scenes if s.session_uid == uid and layer in s.view_layers), None)


def _tool_settings() -> Any:
    return bpy.context.tool_settings


def _found(uids: frozenset[int] | set[Any]) -> dict[Any, Any]:
    return {item.session_uid: item for item in layer_objects() if item and item.session_uid in uids} if uids else {}


class SelectionSwap:
    """Puts the request's selection in place of the artist's for one call, if the two differ."""

    def __init__(self, of_request: Selection | None) -> None:
        self._of_request = of_request
        self._of_artist = Selection.current(also_inside=of_request.elements) if of_request else None
        self._is_needed = self._of_artist != of_request
        self._is_swapped = False
        # Whether the call selected something, which the artist then does not get to see.
        self.hides_a_change = False

    def swap_in(self, *, enters_mode: bool) -> None:
        if self._of_request and self._is_needed:
            self._is_swapped = True
            self._of_request.apply(enters_mode=enters_mode)

    def swap_out(self) -> None:
        if not (self._is_swapped and self._of_request and self._of_artist):
            return
        self._is_swapped = False
        with in_viewport():
            if Mode.current().name == "OBJECT":  # Any step ends by returning to the mode that it began in.
                self._of_request.mode.enter()
        earlier, self._of_request = self._of_request, Selection.current()
        self.hides_a_change = earlier != self._of_request
        if self._of_artist.layer == self._of_request.layer:  # Otherwise the step itself went to another scene.
            self._of_artist.apply()

    def for_next_call(self) -> Selection | None:
        """The request's selection, as this call left it."""
        return self._of_request if self._is_needed or not self._of_request else Selection.current()


def selected_names() -> list[str]:
    """The selected objects, with the active one first."""
    objects = layer_objects()
    return [item.name for item in sorted(objects.selected, key=lambda item: item != objects.active)]
