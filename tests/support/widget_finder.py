"""Runs inside the Blender under test. Notes what the panels draw, and can paint one widget red to show its place."""

import types

import bpy

_WIDGETS = ("operator", "prop", "menu", "textbox", "label", "progress")
# For each panel's drawing function, its widgets as (operator or property, text).
drawn = {}
wanted = None
# The left edge and the width, on the screen, of the region that was drawn last.
column = None


class Watched:
    def __init__(self, layout, widgets):
        vars(self).update(layout=layout, widgets=widgets)

    def __setattr__(self, name, value):
        setattr(self.layout, name, value)

    def __getattr__(self, name):
        member = getattr(self.layout, name)

        def call(*arguments, **options):
            was_alert = self.layout.alert
            if name in _WIDGETS:
                self.widgets.append((str(arguments[-1]) if arguments else "", options.get("text", "")))
                first = next((widget for widget in self.widgets if wanted in widget), None)
                self.layout.alert = was_alert or first is self.widgets[-1]
            if self.layout.alert and not was_alert and (name in ("textbox", "menu") or "expand" in options):
                # These widgets cannot be painted red. Dimming marks them instead, and applies to a whole layout.
                dimmed = self.layout.row(align=True) if name == "menu" else self.layout
                dimmed.enabled = False
                made = getattr(dimmed, name)(*arguments, **options)
            else:
                made = member(*arguments, **options)
            self.layout.alert = was_alert
            return Watched(made, self.widgets) if isinstance(made, bpy.types.UILayout) else made

        return call if callable(member) else member


def _watch(layout, key, context):
    global column
    column, drawn[key] = (context.window.x + context.region.x, context.region.width), []
    return Watched(layout, drawn[key])


def _watched(plain, key):
    def draw(self, context):
        plain(types.SimpleNamespace(layout=_watch(self.layout, key, context)), context)

    draw.plain = plain
    return draw


def install(prefix="AXIOM_PT_"):
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith(prefix)]
    for panel in (panel for panel in panels if panel.bl_region_type == "UI"):
        for name in {"draw", "draw_header_preset"} & set(vars(panel)):
            setattr(panel, name, _watched(getattr(panel, name), (panel.__name__, name)))


def watch_preferences(package):
    kind = type(bpy.context.preferences.addons[package].preferences)
    plain = kind.draw

    def draw(self, context):
        kind.layout = _watch(self.layout, "preferences", context)  # Blender, too, sets it on the class.
        plain(self, context)

    kind.draw = draw


def redraw_preferences():
    for area in bpy.data.window_managers[0].windows[0].screen.areas:
        if area.type == "PREFERENCES":
            area.tag_redraw()


def widgets():
    return [widget for listed in drawn.values() for widget in listed]
