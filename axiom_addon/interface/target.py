"""What Show Me opens: the `show` of a place, as it is written and as it is read back."""

from dataclasses import dataclass, field
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ..inspection.operators import operator_rna
from ..inspection.values import present
from . import needs
from .editors import Editor, all_editors
from .places import Place
from .situation import ENGINE
from .walking import engines

_TEXTS = ("tab", "region", "menu", "popover", "catalogs", "entry")


def show_data(place: Place) -> Json:
    modes, types = needs.modes_and_types(place)
    limits = {
        "modes": modes,
        "types": types,
        "engines": list(place.needs[ENGINE]) if len(place.needs[ENGINE]) < len(engines()) else [],
        "space": needs.of_the_space(place),
    }
    return place.show | present(limits)


@dataclass(frozen=True)
class Target:
    editor: Editor
    kind: str
    path: list[str]
    # The words of the path that are only tooltips.
    icons: list[str]
    needs: list[str]
    tab: str = ""
    # The bar that it is in, if not the header.
    region: str = ""
    menu: str = ""
    popover: str = ""
    # The part of an outer menu that lists the assets for the menus within it.
    catalogs: str = ""
    # The type of modifier or constraint that has the setting.
    entry: str = ""
    # An operator and its enum, whose items are the menu.
    choices: list[str] = field(default_factory=list)
    # The panels of which one has the setting.
    panels: list[str] = field(default_factory=list)
    modes: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    engines: list[str] = field(default_factory=list)
    # The values that the editor's settings must have. True stands for any data.
    space: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, place: Json) -> "Target":
        """The place may have been stored by another version of Blender or of Axiom."""
        try:
            show = _checked(place["show"], dict)
            editor = next((each for each in all_editors() if each.ui_type == show["editor"]), None)
            given = {name: _checked(place[name], str) for name in ("kind", "path")}
            given |= {name: _texts(place, name) for name in ("icons", "needs")}
            given |= {name: _checked(show.get(name, ""), str) for name in _TEXTS}
            given |= {name: _texts(show, name) for name in ("choices", "panels", "modes", "types", "engines")}
            space = {name: _checked(values, list) for name, values in _checked(show.get("space", {}), dict).items()}
        except (KeyError, TypeError):
            raise AxiomError("This place cannot be shown. Ask again where it is.") from None
        if not editor:
            raise AxiomError("This Blender does not have the editor that this place is in.")
        given |= {"path": given["path"].split(" > "), "space": space}
        return cls(editor, **given)

    def __str__(self) -> str:
        return " > ".join(self.path)

    def lacking(self, what: str = "") -> AxiomError:
        if what := what or "; ".join(self.needs):
            return AxiomError(f"{self} needs {what}.")
        return AxiomError(f"Blender does not show {self} for what is selected or open now.")

    def classes(self) -> list[Any]:
        """The menu, or the panels, that hold the place."""
        if self.choices and not _has_enum(*self.choices[:2]):
            raise self._gone()
        names = [name] if (name := self.menu or self.popover) else self.panels
        base = bpy.types.Menu if self.menu else bpy.types.Panel
        found = [
            kind
            for name in names
            if isinstance(kind := getattr(bpy.types, name, None), type) and issubclass(kind, base)
        ]
        if names and not found:
            raise self._gone()
        return found

    def _gone(self) -> AxiomError:
        return AxiomError(f"This Blender no longer has {self}. Its add-on may be disabled.")

    def check_scene(self) -> None:
        active: Any = bpy.context.view_layer.objects.active  # type: ignore[union-attr]
        if self.types and getattr(active, "type", None) not in self.types:
            raise self.lacking(f"an active object of type {needs.type_names(self.types)}")
        if self.modes and getattr(active, "mode", "OBJECT") not in self.modes:
            raise self.lacking(needs.mode_names(self.modes))
        if self.engines and bpy.context.engine not in self.engines:
            raise self.lacking(f"the render engine {needs.engine_names(self.engines)}")
        owner = bpy.context.active_pose_bone if self.tab == "BONE_CONSTRAINT" else active
        stack = getattr(owner, "modifiers" if self.tab == "MODIFIER" else "constraints", ())
        if self.entry and all(each.type != self.entry for each in stack):
            raise self.lacking()

    def suits(self, space: Any) -> bool:
        found = {name: getattr(space, name, None) for name in self.space}
        return all(
            (value if isinstance(value, str) else bool(value)) in self.space[name] for name, value in found.items()
        )


def _has_enum(idname: str, name: str = "") -> bool:
    rna = operator_rna(idname)
    return bool(rna and name in rna.properties and rna.properties[name].type == "ENUM")


def _checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _texts(holder: Json, name: str) -> list[str]:
    return [_checked(text, str) for text in _checked(holder.get(name, []), list)]
