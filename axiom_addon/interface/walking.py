"""Walks from each editor's header, tabs and toolbar to all that they lead to, so that each path can be followed."""

import inspect
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import bpy

from ...core.home import PACKAGE_NAME
from ..inspection.shading import EEVEE
from . import drawn_in_c, members
from .editors import all_editors, all_states, shows_panels_for
from .exploring import Draw, explore
from .places import Place, Words, places_of, tab_words, translated, words_of
from .recording import Label, Layout, Recording, Widget
from .situation import ENGINE, STATE, Options
from .stand_ins import SOME_NAME, seeing_through

# Yields None whenever it can be paused.
Walk = Iterator[Place | None]
_SHOWN = Widget("panel", "")
_MAX_PATH = 8
_OTHER_BARS = {"FOOTER": "footer", "TOOL_HEADER": "Tool Settings bar"}
# Drawing these reads the disk or the network, or lists thousands of colours and keys.
_NOT_DRAWN = ("addons", "extensions", "keymap", "themes")


def interface_classes(base: Any) -> list[Any]:
    """Axiom's own are left out, since drawing them starts work."""
    found = dict.fromkeys(members.subclasses(base))
    return [kind for kind in found if kind.is_registered and not kind.__module__.startswith(f"{PACKAGE_NAME}.")]


def engines() -> dict[str, str]:
    """The name of each render engine, the default one first."""
    added = {
        kind.bl_idname: kind.bl_label for kind in interface_classes(bpy.types.RenderEngine) if "bl_idname" in vars(kind)
    }
    return {EEVEE: "EEVEE", **added, "BLENDER_WORKBENCH": "Workbench"}


def _draw_class(kind: Any, recording: Recording, layout: Layout) -> None:
    if poll := getattr(kind, "poll", None):
        if inspect.ismethod(poll):
            poll = partial(seeing_through(poll.__func__), kind)
        if not poll(recording.context):
            return
    recording.add(_SHOWN)
    if getattr(kind, "bl_context", "") not in _NOT_DRAWN:
        recording.draw(kind, "draw_header", _Header(recording))
        recording.draw(kind, "draw", layout)


class _Header(Layout):
    def _add(self, kind: str, target: Any, label: Label, detail: Any = None) -> None:
        super()._add("switch" if kind == "setting" else kind, target, label, detail)


def _draw_tools(toolbar: Any, recording: Recording, _: Layout) -> None:
    for tool in toolbar._tools_flatten(toolbar.tools_from_context(recording.context)):
        if tool:
            about = tool.description if isinstance(tool.description, str) else ""
            recording.add(Widget("tool", tool.idname, Label(tool.label, "Operator"), (), about))


def _title(kind: Any) -> Words:
    return translated(getattr(kind, "bl_label", ""), getattr(kind, "bl_translation_context", None))


def _in_bar(start: Place, region: str) -> Place:
    if region not in _OTHER_BARS:
        return start
    return replace(start, also_needs=f"the editor's {_OTHER_BARS[region]}", show=start.show | {"region": region})


class Walker:
    def __init__(self) -> None:
        self._explored: dict[Any, dict[Widget, Options]] = {}
        self._classes: dict[str, Any] = {}
        self._children: dict[str, list[Any]] = defaultdict(list)
        self.progress = 0.0

    def walk(self) -> Walk:
        for name in dir(bpy.types):  # Blender makes a type's class when it is first asked for.
            getattr(bpy.types, name)
            yield None
        panels, headers = interface_classes(bpy.types.Panel), interface_classes(bpy.types.Header)
        self._classes = {kind.bl_rna.identifier: kind for kind in (*panels, *interface_classes(bpy.types.Menu))}
        for panel in panels:
            self._children[getattr(panel, "bl_parent_id", "")].append(panel)
        editors = all_editors()
        for number, editor in enumerate(editors):
            needs = {STATE: (editor.state,) if editor.state else all_states(), ENGINE: tuple(engines())}
            start = Place(editor, "header", needs, show={"editor": editor.ui_type})
            for header in headers:
                if header.bl_space_type == editor.area_type:
                    yield from self._contents(header, _in_bar(start, getattr(header, "bl_region_type", "HEADER")))
            for panel in self._children[""]:
                if panel.bl_space_type == editor.area_type:
                    yield from self._top_panel(panel, start)
            yield from drawn_in_c.places_in(start)
            self.progress = ((number + 1) / len(editors)) ** 0.3  # The first few hold the most.

    def _widgets(self, key: Any, draw: Draw, holder: Place) -> Generator[None, None, dict[Widget, Options]]:
        key = (key, holder.editor, frozenset(holder.needs.items()))
        if key not in self._explored:
            self._explored[key] = yield from explore(draw, holder.editor, holder.needs)
        return self._explored[key]

    def _top_panel(self, panel: Any, start: Place) -> Walk:
        region, area, context = panel.bl_region_type, start.editor.area_type, getattr(panel, "bl_context", "")
        if "INSTANCED" in getattr(panel, "bl_options", ()):
            return
        if hasattr(panel, "tools_from_context"):
            holder = replace(start, kind="toolbar")
            for widget, needs in (yield from self._widgets(panel, partial(_draw_tools, panel), holder)).items():
                yield from places_of(widget, replace(holder, needs={**holder.needs, **needs}))
        elif region == "WINDOW" and area in ("PROPERTIES", "PREFERENCES"):
            tab = "PARTICLES" if context == "particle" else context.upper()
            if words := tab_words(start.editor, tab):
                yield from self._panel(panel, start.then(words, kind="panel", show=start.show | {"tab": tab}))
        elif region in ("UI", "TOOLS"):
            if context and area == "VIEW_3D":
                states = tuple(state for state in start.needs[STATE] if shows_panels_for(state[1], context))
                start = replace(start, needs={**start.needs, STATE: states})
            elif context and area == "IMAGE_EDITOR" and "paint" in context:
                if start.editor.ui_type == "UV":
                    return
                start = replace(start, needs={**start.needs, "SpaceImageEditor.mode": ("PAINT",)})
            tab = getattr(panel, "bl_category", "") or "Misc"
            kind = "sidebar" if region == "UI" else "toolbar"
            if start.needs[STATE] and area != "FILE_BROWSER":
                yield from self._panel(panel, start.then(translated(tab), kind=kind, show=start.show | {"tab": tab}))

    def _panel(self, panel: Any, holder: Place, *, is_titled: bool = True) -> Walk:
        name = panel.bl_rna.identifier
        if is_titled and "HIDE_HEADER" not in getattr(panel, "bl_options", ()):
            holder = holder.then(_title(panel))
        if holder.kind != "popover":
            holder = replace(holder, show=holder.show | {"panels": [name]})
        widgets = yield from self._widgets(panel, partial(_draw_class, panel), holder)
        if _SHOWN not in widgets:
            return
        yield from self._contents(panel, holder)
        holder = replace(holder, needs={**holder.needs, **widgets[_SHOWN]})
        if len(widgets) == 1 and not self._children[name] and holder.path:
            yield holder.then(python=f"bpy.types.{name}")
        if (section := getattr(panel, "bl_context", "")) not in _NOT_DRAWN:
            for child in self._children[name]:
                yield from self._panel(child, holder)
        elif (menu := f"USERPREF_MT_{section}_settings") in self._classes:  # It has Install from Disk.
            yield from self._menu(Widget("menu", menu, Label("")), holder, ())

    def _contents(self, kind: Any, holder: Place, within: tuple[Any, ...] = ()) -> Walk:
        if kind in within or len(holder.path) > _MAX_PATH:
            return
        widgets = yield from self._widgets(kind, partial(_draw_class, kind), holder)
        for widget in widgets:
            if widget.kind == "menu" and widget.target.endswith("_root_catalogs"):
                holder = replace(holder, show=holder.show | {"catalogs": widget.target})
        for widget, needs in widgets.items():
            here = holder.then(*map(words_of, widget.headings), needs={**holder.needs, **needs})
            if widget.target == "wm.call_menu":  # Such as Add Modifier.
                widget = widget._replace(kind="menu", target=dict(widget.detail).get("name"))
            if widget.kind == "menu":
                yield from self._menu(widget, here, (*within, kind))
            elif widget.kind == "popover":
                yield from self._popover(widget, here)
            else:
                yield from places_of(widget, here)

    def _opened(self, widget: Widget, holder: Place, kind: str, opener: str) -> Place:
        opened = self._classes.get(widget.target)
        context = "Operator" if isinstance(widget.detail, tuple) else ""
        label = widget.label if SOME_NAME not in (widget.label.text or "") else Label()
        holder = holder.then(
            words_of(label, "", "", context) if label.text else _title(opened)._replace(is_tooltip=label.text == "")
        )
        show = {key: value for key, value in holder.show.items() if key in ("editor", "tab", "catalogs")} | {
            kind: widget.target
        }
        openers = (*holder.openers, (len(holder.path) - 1, opener, {"name": widget.target}))
        return replace(holder, kind=kind, show=show, openers=openers)

    def _menu(self, widget: Widget, holder: Place, within: tuple[Any, ...]) -> Walk:
        if menu := self._classes.get(widget.target):
            opened = holder if widget.detail == "contents" else self._opened(widget, holder, "menu", "wm.call_menu")
            if not getattr(menu, "preset_subdir", None):  # The presets are files, and no part of the interface.
                yield from self._contents(menu, opened, within)
        elif widget.target in drawn_in_c.MENUS and holder.kind == "menu":
            title, operator = drawn_in_c.MENUS[widget.target]
            calls = (("wm.call_menu", {"name": widget.target}),)
            yield holder.then(words_of(widget.label, title), python=f"bpy.ops.{operator}", calls=calls)

    def _popover(self, widget: Widget, holder: Place) -> Walk:
        panel = self._classes.get(widget.target)
        if panel and not getattr(panel, "preset_subdir", None) and len(holder.path) < _MAX_PATH:
            yield from self._panel(panel, self._opened(widget, holder, "popover", "wm.call_panel"), is_titled=False)
