"""A stand-in for `UILayout`, which notes what a draw function puts in it."""

from typing import Any, NamedTuple

import bpy

from . import members
from .stand_ins import StandIn, seeing_through

# The settings that Blender's templates draw in C, with their labels where those are not the settings' names.
_TEMPLATE_SETTINGS = {
    "template_image_settings": {
        "media_type": None, "file_format": None, "color_mode": "Color", "color_depth": None, "compression": None
    },
    "template_colormanaged_view_settings": {"view_transform": "View", "look": None, "exposure": None, "gamma": None},
}  # fmt: skip
_LAYOUTS = ("row", "column", "column_flow", "grid_flow", "box", "split", "menu_pie")


class Label(NamedTuple):
    # None stands for the name of the operator, setting or menu. An empty text leaves only an icon or a field.
    text: str | None = None
    context: str = ""
    translates: bool = True


class Widget(NamedTuple):
    # One of: operator, choices (an operator for each item of an enum), setting, switch (a setting that its heading
    # or panel names), menu, popover, tool, panel.
    kind: str
    # An idname, or a setting's `Member`.
    target: Any
    label: Label = Label()
    # The headings that it is under.
    headings: tuple[Label, ...] = ()
    # An operator's properties as pairs, an enum's name or item, or the path from the context to a setting.
    detail: Any = None


class Properties:
    """What a draw function sets on an operator's button."""

    def __getattr__(self, name: str) -> "Properties":
        return vars(self).setdefault(name, Properties())  # type: ignore[no-any-return]

    def __setitem__(self, index: Any, value: Any) -> None: ...

    def __call__(self, *_: Any) -> "Properties":
        return Properties()


def _pairs(properties: Properties) -> tuple[tuple[str, Any], ...]:
    """A value that is not a plain one is noted as None. How a macro ends its drag does not matter."""
    return tuple(
        (name, value if isinstance(value, str | int | float) else None)
        for name, value in vars(properties).items()
        if not (isinstance(value, Properties) and list(vars(value)) == ["release_confirm"])
    )


class Recording:
    def __init__(self, context: StandIn) -> None:
        self.context = context
        self._widgets: list[Widget] = []
        # The label just drawn, which names a field that has none of its own.
        self.last_label: Label | None = None

    def add(self, widget: Widget) -> None:
        texts = [text or "" for label in (widget.label, *widget.headings) for text in label[:2]]
        if not all(isinstance(text, str | members.Member) for text in (*texts, widget.target)):
            raise TypeError  # As Blender's own layout would.
        self._widgets.append(widget)
        self.last_label = None

    def widgets(self) -> list[Widget]:
        return [
            each._replace(detail=_pairs(each.detail)) if each.kind == "operator" else each for each in self._widgets
        ]

    def draw(self, kind: Any, method: str, layout: "Layout") -> None:
        """Calls the class's own function, and each that an add-on has appended to it."""
        function = getattr(kind, method, None)
        for each in getattr(function, "_draw_funcs", None) or filter(None, [function]):
            owner: Any = StandIn(kind, self.context._situation)
            vars(owner).update({name: getattr(kind, name) for name in _CLASS_SETTINGS if hasattr(kind, name)})
            owner.layout, owner.is_popover, owner.bl_idname = layout, False, kind.bl_rna.identifier
            try:
                seeing_through(each)(owner, self.context)
            except Exception:  # noqa: BLE001 - Blender too shows what was drawn before an error.
                continue


_CLASS_SETTINGS = ("bl_label", "bl_space_type", "bl_region_type", "bl_context", "bl_translation_context", "bl_options")


def _label(options: dict[str, Any]) -> Label:
    return Label(options.get("text"), options.get("text_ctxt") or "", options.get("translate", True))


class Layout:
    active = enabled = use_property_split = use_property_decorate = alert = True
    operator_context, alignment, direction, emboss = "INVOKE_REGION_WIN", "EXPAND", "VERTICAL", "NORMAL"
    scale_x = scale_y = ui_units_x = ui_units_y = 1.0

    def __init__(self, recording: Recording, headings: tuple[Label, ...] = ()) -> None:
        self._recording, self._headings = recording, headings

    def __getattr__(self, name: str) -> Any:
        self._recording.context._situation.count()
        if name in _LAYOUTS:
            return self._sublayout
        if name in _TEMPLATE_SETTINGS:
            return lambda data, *inner, **_: self._template(name, getattr(data, inner[0]) if inner else data)
        return lambda *_, **__: ""

    def _sublayout(self, heading: str = "", heading_ctxt: str = "", **_: Any) -> "Layout":
        if heading:
            self._recording.last_label = None
        return Layout(self._recording, (*self._headings, Label(heading, heading_ctxt)) if heading else self._headings)

    def _template(self, name: str, data: Any) -> None:
        for setting, text in _TEMPLATE_SETTINGS[name].items():
            self.prop(data, setting, text=text)

    def _add(self, kind: str, target: Any, label: Label, detail: Any = None) -> None:
        self._recording.add(Widget(kind, target, label, self._headings, detail))

    def panel(self, *_: Any, **__: Any) -> tuple["Layout", "Layout"]:
        body = Layout(self._recording, self._headings)
        return _PanelHeader(body), body

    panel_prop = panel

    def label(self, **options: Any) -> None:
        self._recording.last_label = _label(options) if options.get("text") else None

    def prop(self, data: Any, property: str, *, _item: str | None = None, **options: Any) -> None:
        if not isinstance(data, StandIn) or not (found := members.member(data._kind, property)):
            return
        label = _label(options)
        kind = "setting"
        if label.text == "" and not (options.get("icon_only") or options.get("icon")):
            if self._recording.last_label and found.kind != "BOOLEAN":
                label = self._recording.last_label
            elif self._headings:
                kind = "switch"
        self._add(kind, found, label, (f"{data._path}.{property}"[1:], _item))

    def prop_enum(self, data: Any, property: str, value: str, **options: Any) -> None:
        self.prop(data, property, _item=value, **options)

    def prop_search(self, data: Any, property: str, *_: Any, **options: Any) -> None:
        self.prop(data, property, **options)

    prop_menu_enum = prop_with_menu = prop_search

    def template_ID(self, data: Any, property: str, *_: Any, **options: Any) -> None:
        self.prop(data, property, text=options.get("text", ""))
        for name in ("new", "open"):
            if options.get(name):
                self.operator(options[name], text=name.title())
        if isinstance(chosen := getattr(data, property, None), bpy.types.Material | bpy.types.Action):
            self.prop(chosen, "use_fake_user", text="", icon="FAKE_USER_OFF")

    template_ID_preview = template_search = template_ID

    def template_colorspace_settings(self, data: Any, property: str) -> None:
        self.prop(getattr(data, property), "name", text="Color Space")

    def template_image(self, data: Any, property: str, *_: Any, **__: Any) -> None:
        if image := getattr(data, property, None):
            self.template_colorspace_settings(image, "colorspace_settings")

    def template_color_ramp(self, data: Any, property: str, **_: Any) -> None:
        self.prop(data, property, text="")

    template_curve_mapping = template_icon_view = props_enum = template_color_ramp

    def template_edit_mode_selection(self) -> None:
        self._add("choices", "mesh.select_mode", Label(""), "type")

    def template_header_3D_mode(self) -> None:
        if self._recording.context.mode == "EDIT_MESH":
            self.template_edit_mode_selection()

    def prop_with_popover(self, data: Any, property: str, *, panel: str, **options: Any) -> None:
        self.prop(data, property, **options)
        self.popover(panel, text="")

    def operator(self, operator: str, **options: Any) -> Properties:
        group, is_c_name, name = operator.partition("_OT_")
        self._add(
            "operator", f"{group.lower()}.{name}" if is_c_name else operator, _label(options), found := Properties()
        )
        return found

    operator_menu_hold = operator

    def operator_enum(self, operator: str, property: str, **_: Any) -> None:
        self._add("choices", operator, Label(""), property)

    def operator_menu_enum(self, operator: str, property: str, **options: Any) -> Properties:
        label = _label(options)
        self._add("choices", operator, label if label.text else Label(), property)
        return Properties()

    def menu(self, menu: str, **options: Any) -> None:
        if menu == "RENDER_MT_framerate_presets":  # Artists know this menu as the setting.
            self.prop(self._recording.context.scene.render, "fps", text="")
        self._add("menu", menu, _label(options))

    def menu_contents(self, menu: str) -> None:
        self._add("menu", menu, Label(), "contents")

    def popover(self, panel: str, **options: Any) -> None:
        self._add("popover", panel, _label(options))


class _PanelHeader(Layout):
    """The header of a panel within a layout. Its text becomes the heading of the panel's body."""

    def __init__(self, body: Layout) -> None:
        super().__init__(body._recording, body._headings)
        self._body = body

    def _sublayout(self, heading: str = "", heading_ctxt: str = "", **_: Any) -> Layout:
        return self

    def label(self, **options: Any) -> None:
        if options.get("text"):
            self._headings = self._body._headings = (*self._headings, _label(options))

    def _add(self, kind: str, target: Any, label: Label, detail: Any = None) -> None:
        super()._add(kind, target, label, detail)
        if label.text and self._body._headings == self._headings:
            self._body._headings = (*self._headings, label)
