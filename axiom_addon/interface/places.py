"""A place in the interface, and the words on the way to it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import bpy

from . import members
from .editors import Editor, all_states, object_mode
from .members import Member
from .recording import Label, Widget
from .situation import STATE, Options
from .stand_ins import SOME_NAME


class Words(NamedTuple):
    english: str
    seen: str
    # Whether they are only the tooltip of an icon or a field.
    is_tooltip: bool = False


def translated(text: str, context: str | None = None) -> Words:
    return Words(text.strip(), (bpy.app.translations.pgettext_iface(text, context or None) or text).strip())


def words_of(label: Label, name: str = "", context: str = "", usual_context: str = "") -> Words:
    """`name` and its `context` are for a label with no text. `usual_context` is for a text that gives none."""
    if not label.text:
        return translated(name, context)._replace(is_tooltip=label.text == "")
    if label.translates:
        return translated(label.text, label.context or usual_context)
    # The draw function has translated it, so the English is lost.
    return Words(label.text if label.text.isascii() else name, label.text)


def tab_words(editor: Editor, tab: str) -> Words | None:
    is_properties = editor.area_type == "PROPERTIES"
    owner, name = (bpy.types.SpaceProperties, "context") if is_properties else (bpy.types.Preferences, "active_section")
    tabs = members.member(owner, name)
    return translated(tabs.items[tab][0], tabs.translation_context) if tabs and tab in tabs.items else None


@dataclass(frozen=True)
class Place:
    editor: Editor
    # One of: menu, header, popover, panel, sidebar, toolbar.
    kind: str
    needs: Options
    path: tuple[Words, ...] = ()
    # A need that is decided in C, in words.
    also_needs: str = ""
    # What Show Me opens.
    show: dict[str, Any] = field(default_factory=dict)
    # The menus and popovers on the way, each as its position in the path, and the call that opens it.
    openers: tuple[tuple[int, str, dict[str, Any]], ...] = ()
    python: str = ""
    # Blender's own name and description, and the names of a setting's choices.
    name: str = ""
    description: str = ""
    choices: str = ""
    # The operators that would do the same from a key, with their properties.
    calls: tuple[tuple[str, dict[str, Any]], ...] = ()

    def then(self, *words: Words, **changes: Any) -> "Place":
        path = self.path
        for each in words:
            if each.seen and not (each.is_tooltip and path and path[-1].seen == each.seen):
                path = (*path, Words(each.english.rstrip(":"), each.seen.rstrip(":"), each.is_tooltip))
        return replace(self, path=path, **changes)

    @property
    def is_made_up(self) -> bool:
        return not self.path or SOME_NAME in self.python or any(SOME_NAME in words.seen for words in self.path)


def _operator_place(holder: Place, idname: str, label: Label, properties: dict[str, Any]) -> Place | None:
    if "filepath" in properties or not (operator := members.operator(idname)):  # A file is no part of the interface.
        return None
    words = words_of(label, operator.name, operator.translation_context, "Operator")
    name, description = operator.name, operator.description
    for key, value in properties.items():
        if (enum := operator.properties.get(key)) and value in enum.items:
            name, description = f"{name} {enum.items[value][0]}", f"{enum.items[value][1]} {description}"
    given = ", ".join(f"{key}={value}" for key, value in properties.items() if value is not None)
    python = f"bpy.ops.{idname}({given})" if given else f"bpy.ops.{idname}"
    if idname == "node.add_node" and (node := getattr(bpy.types, str(properties.get("type")), None)):
        python, name, description = (
            f"bpy.types.{properties['type']}",
            f"{node.bl_rna.name} node",
            node.bl_rna.description,
        )
    texts = {"python": python, "name": name, "description": description}
    calls = [properties, properties | {"toggle": True}] if idname == "object.mode_set" else [properties]
    return holder.then(words, calls=tuple((idname, each) for each in calls), **texts)


def _choice_places(holder: Place, widget: Widget) -> list[Place | None]:
    operator = members.operator(widget.target)
    if not operator or not (enum := operator.properties.get(widget.detail)):
        return []
    if widget.target == "object.constraint_add":
        enum = members.member(bpy.types.Constraint, "type") or enum
    if widget.label.text != "":
        words = words_of(widget.label, operator.name, operator.translation_context, "Operator")
        holder = holder.then(words, kind="menu", show=holder.show | {"choices": [widget.target, widget.detail]})
        if not enum.items or list(enum.items) == ["DEFAULT"]:  # Blender lists them only when the menu opens.
            return [
                holder.then(python=f"bpy.ops.{widget.target}", name=operator.name, description=operator.description)
            ]
    if holder.kind == "menu":
        holder = replace(holder, openers=(*holder.openers, (len(holder.path) - 1, widget.target, {})))
    return [
        _operator_place(offered, widget.target, Label(name, enum.translation_context or "*"), {widget.detail: value})
        for value, (name, _) in enum.items.items()
        if (offered := _offering(holder, widget.target, value))
    ]


def _offering(holder: Place, idname: str, value: str) -> Place | None:
    """Blender takes some items out of a list when its menu opens."""
    if idname.startswith("object.constraint_add") and value in ("IK", "SPLINE_IK"):
        return None
    if idname == "mesh.select_similar":
        element = {"VERT": "Vertex", "EDGE": "Edge", "FACE": "Face"}.get(value.partition("_")[0])
        return replace(holder, also_needs=f"the select mode {translated(element).seen}") if element else holder
    if value == "PARTICLE_EDIT":
        holder = replace(holder, also_needs="a particle system")
    if idname != "object.mode_set":
        return holder
    types = {kind for kind, mode in all_states() if object_mode(mode) == value}
    states = tuple(state for state in holder.needs[STATE] if state[0] in types)
    # The menu is named for the present mode. Object Mode leads to all others, and they lead back.
    states = tuple(state for state in states if (state[1] == "OBJECT") != (value == "OBJECT"))
    return replace(holder, needs={**holder.needs, STATE: states}) if states else None


def setting_place(holder: Place, setting: Member, words: Words, **changes: Any) -> Place:
    choices = " ".join(name for name, _ in setting.items.values())
    texts = {"name": setting.name, "description": setting.description, "choices": choices}
    return holder.then(words, python=f"bpy.types.{setting.key}", **texts, **changes)


def _setting_place(holder: Place, widget: Widget) -> Place | None:
    setting, (path, item) = widget.target, widget.detail
    if item and item not in setting.items:
        return None
    words = words_of(widget.label, setting.items[item][0] if item else setting.name, setting.translation_context)
    calls = [("wm.context_set_enum", {"data_path": path, "value": item})] if item else []
    if setting.kind == "BOOLEAN":
        calls = [("wm.context_toggle", {"data_path": path.replace("scene.tool_settings", "tool_settings")})]
    if widget.label.text == "" and widget.kind == "switch":
        return setting_place(holder, setting, Words("", ""), calls=tuple(calls))
    return setting_place(holder, setting, words, calls=tuple(calls))


def places_of(widget: Widget, holder: Place) -> list[Place]:
    """The places of a widget that holds no others."""
    found: list[Place | None] = []
    if widget.kind == "operator":
        found = [_operator_place(holder, widget.target, widget.label, dict(widget.detail))]
    elif widget.kind == "choices":
        found = _choice_places(holder, widget)
    elif widget.kind in ("setting", "switch"):
        found = [_setting_place(holder, widget)]
    elif widget.kind == "tool":
        call = ("wm.tool_set_by_id", {"name": widget.target})
        texts = {"python": widget.target, "name": f"{widget.label.text} tool", "description": widget.detail}
        found = [holder.then(words_of(widget.label), calls=(call,), **texts)]
    return [place for place in found if place and not place.is_made_up]
