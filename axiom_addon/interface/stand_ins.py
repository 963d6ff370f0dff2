"""Stand-ins for the context and for data. They have RNA's types, and take their values from a situation."""

import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import bpy

from . import members
from .editors import object_mode
from .members import Member
from .situation import ENGINE, Situation

# Stands for any name in the file. A label that holds it is the artist's own data, and not a part of the interface.
SOME_NAME = "\ufffc"
_MAX_DEPTH = 8
_DATA_TYPES = {
    "MESH": "Mesh", "CURVE": "Curve", "SURFACE": "SurfaceCurve", "FONT": "TextCurve", "META": "MetaBall",
    "CURVES": "Curves", "POINTCLOUD": "PointCloud", "VOLUME": "Volume", "GPENCIL": "GreasePencil",
    "GREASEPENCIL": "GreasePencilv3 GreasePencil", "ARMATURE": "Armature", "LATTICE": "Lattice", "LIGHT": "Light",
    "LIGHT_PROBE": "LightProbe", "CAMERA": "Camera", "SPEAKER": "Speaker",
}  # fmt: skip
# The context's members that RNA does not list: the object's data, by the types of object that have it,
_OBJECT_DATA = {
    "mesh": "MESH", "curve": "CURVE SURFACE FONT", "meta_ball": "META", "curves": "CURVES", "volume": "VOLUME",
    "pointcloud": "POINTCLOUD", "gpencil": "GPENCIL", "gpencil_data": "GPENCIL", "grease_pencil": "GREASEPENCIL",
    "armature": "ARMATURE", "lattice": "LATTICE", "light": "LIGHT", "lightprobe": "LIGHT_PROBE", "camera": "CAMERA",
    "speaker": "SPEAKER",
}  # fmt: skip
# those that exist in some modes only,
_IN_MODES = {
    "edit_object": ("Object", "EDIT"), "sculpt_object": ("Object", "SCULPT"), "pose_object": ("Object", "POSE"),
    "weight_paint_object": ("Object", "WEIGHT_PAINT"), "vertex_paint_object": ("Object", "VERTEX_PAINT"),
    "image_paint_object": ("Object", "TEXTURE_PAINT"), "particle_edit_object": ("Object", "PARTICLE_EDIT"),
    "active_pose_bone": ("PoseBone", "POSE"),
}  # fmt: skip
# those that the artist has to add,
ADDED = {
    "cloth": "ClothModifier", "soft_body": "SoftBodyModifier", "fluid": "FluidModifier", "texture": "Texture",
    "collision": "CollisionModifier", "dynamic_paint": "DynamicPaintModifier", "particle_system": "ParticleSystem",
    "material": "Material", "world": "World",
}  # fmt: skip
# and the rest. Where a type was renamed, both names are given.
_ALWAYS = {
    "object": "Object", "active_object": "Object", "material_slot": "MaterialSlot", "active_node": "Node",
    "line_style": "FreestyleLineStyle", "brush": "Brush", "particle_settings": "ParticleSettings",
    "active_strip": "Strip", "active_sequence_strip": "Strip Sequence", "sequencer_scene": "Scene",
    "edit_image": "Image", "edit_text": "Text", "edit_movieclip": "MovieClip", "edit_mask": "Mask",
    "active_action": "Action", "active_editable_fcurve": "FCurve", "active_nla_strip": "NlaStrip",
    "active_bone": "Bone", "active_gpencil_layer": "GPencilLayer", "annotation_data": "Annotation GreasePencil",
}  # fmt: skip
_FIXED = {
    "ID.library": None, "ID.override_library": None, "ID.is_editable": True, "ID.is_missing": False,
    "Area.show_menus": True, "Region.width": 400, "Area.width": 1600, "WorkSpace.use_filter_by_owner": False,
    "SpaceProperties.pin_id": None, "SpaceProperties.use_pin_id": False, "PreferencesSystem.ui_scale": 1.0,
    "PreferencesSystem.pixel_size": 1.0, "Context.asset": None, "Image.is_dirty": False, "Preferences.app_template": "",
    "ToolSettings.snap_elements": frozenset({"INCREMENT"}), "SpaceView3D.region_quadviews": (),
    "Screen.show_fullscreen": False,
}  # fmt: skip
_TREE_TYPES = {"ShaderNodeTree": "SHADER", "GeometryNodeTree": "GEOMETRY", "CompositorNodeTree": "COMPOSITING"}
_DERIVED: dict[str, Callable[["StandIn", Situation], Any]] = {
    "Context.mode": lambda _, situation: situation.mode,
    "Object.mode": lambda _, situation: object_mode(situation.mode),
    "Object.type": lambda _, situation: situation.object_type,
    "Object.data": lambda owner, situation: owner._object_data("data"),
    "Context.engine": lambda _, situation: situation.answer(ENGINE),
    "RenderSettings.engine": lambda _, situation: situation.answer(ENGINE),
    "Context.space_data": lambda owner, situation: owner._new(situation.editor.space, "space_data"),
    "Space.type": lambda _, situation: situation.editor.area_type,
    "Area.type": lambda _, situation: situation.editor.area_type,
    "Area.ui_type": lambda _, situation: situation.editor.ui_type,
    "SpaceNodeEditor.id": lambda space, _: space._new("Material", "id"),
    "SpaceNodeEditor.id_from": lambda space, _: space._new("Object", "id_from"),
    "SpaceNodeEditor.edit_tree": lambda space, situation: space._new(f"{situation.editor.ui_type} NodeTree", "tree"),
    "NodeTree.type": lambda _, situation: _TREE_TYPES.get(situation.editor.ui_type, "CUSTOM"),
    "NodeTree.bl_idname": lambda _, situation: situation.editor.ui_type,
    "SpaceImageEditor.ui_mode": lambda space, _: space.mode,
    "SpaceImageEditor.show_paint": lambda space, _: space.mode == "PAINT",
    "SpaceImageEditor.show_maskedit": lambda space, _: space.mode == "MASK",
    "SpaceDopeSheetEditor.ui_mode": lambda space, _: space.mode,
}


class StandIn:
    """Whatever is assigned to one stays in it, and its functions do nothing."""

    def __init__(self, kind: Any, situation: Situation, path: str = "") -> None:
        self._kind, self._situation, self._path = kind, situation, path

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # For `isinstance` and `super`.
        return self._kind

    def __eq__(self, other: object) -> bool:
        """Any two of a type are the same one, except that the scene's own collection is not the active one."""
        is_alike = isinstance(other, StandIn) and other._kind is self._kind
        return is_alike and (self is other or self._kind is not bpy.types.Collection)

    def __hash__(self) -> int:
        return hash(self._kind)

    def __contains__(self, _: object) -> bool:
        return False

    def get(self, _: str, default: Any = None) -> Any:
        return default

    def keys(self) -> list[str]:
        return []

    items = values = keys

    def _new(self, type_names: str, name: str) -> Any:
        kind = next((found for each in type_names.split() if (found := getattr(bpy.types, each, None))), None)
        return kind and StandIn(kind, self._situation, f"{self._path}.{name}")

    def _object_data(self, name: str) -> Any:
        data = self._new(_DATA_TYPES.get(self._situation.object_type, ""), name)
        return self._new(f"{data.type.title()}Light", name) if isinstance(data, bpy.types.Light) else data

    def __getattr__(self, name: str) -> Any:
        self._situation.count()
        if found := members.member(self._kind, name):
            return self._value(found)
        if name == "id_data":
            return self if issubclass(self._kind, bpy.types.ID) else self._new("ID", name)
        if (returned := members.results(self._kind, name)) is not None:
            values = [self._value(each) for each in returned]
            return lambda *_, **__: values[0] if len(values) == 1 else tuple(values) or None
        return self._python_attribute(name)

    def _python_attribute(self, name: str) -> Any:
        if not (kind := members.class_with(self._kind, name)):
            raise AttributeError(name)
        found = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
        if inspect.isfunction(found) or isinstance(found, property):
            return found.__get__(self)
        if inspect.ismethoddescriptor(found) and not isinstance(found, classmethod | staticmethod):
            return lambda *_, **__: None
        return getattr(kind, name)

    def _value(self, found: Member) -> Any:
        situation, key, options = self._situation, found.key, found.options
        if key in _FIXED:
            return _FIXED[key]
        if key in _DERIVED:
            return _DERIVED[key](self, situation)
        if found.identifier == "rna_type":
            return self._kind.bl_rna
        if found.owner == situation.editor.space and found.identifier in situation.editor.facts:
            fact = situation.editor.facts[found.identifier]
            options = fact if isinstance(fact, tuple) else (fact,)
        if found.kind == "STRING":
            return SOME_NAME
        path = f"{self._path}.{found.identifier}"
        # Ends such walks as that from an object to its topmost parent.
        is_too_deep = path.count(".") > _MAX_DEPTH
        if found.kind == "COLLECTION":
            return Several(found, situation, path, 0 if is_too_deep else 1)
        value = situation.answer(key, options) if len(options) > 1 and found.owner != "Context" else options[0]
        if found.kind == "POINTER":
            return StandIn(found.target, situation, path) if value and not is_too_deep else None
        return value


def seeing_through(function: Any) -> Any:
    """A copy of one of Blender's functions, in which `type(stand_in)` is the type that it stands for.

    The panels of curves and texts tell their data apart that way.
    """
    if function.__module__ != "bl_ui.properties_data_curve":
        return function
    names = function.__globals__ | {"type": lambda value: value.__class__}
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


class Several(StandIn):
    """A collection, whose one item has every name."""

    def __init__(self, found: Member, situation: Situation, path: str, count: int) -> None:
        super().__init__(found.collection or bpy.types.AnyType, situation, path)
        self._items = [StandIn(found.target, situation, f"{path}[]")] * count

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[StandIn]:
        return iter(self._items)

    def __getitem__(self, key: Any) -> Any:
        return self._items[key if isinstance(key, slice) else 0]

    def __contains__(self, name: object) -> bool:
        return self._path.endswith(".addons") and name in sys.modules

    def get(self, _: str, default: Any = None) -> Any:
        return next(iter(self._items), default)


class Context(StandIn):
    def __init__(self, situation: Situation) -> None:
        super().__init__(bpy.types.Context, situation)

    def __getattr__(self, name: str) -> Any:
        situation = self._situation
        if members.member(self._kind, name):
            return super().__getattr__(name)
        situation.count()
        if name in _ALWAYS:
            return self._new(_ALWAYS[name], name)
        editor = situation.editor.ui_type
        is_known_here = editor == "PROPERTIES" or (
            editor == "ShaderNodeTree" and name in ("material", "world", "light")
        )
        if name in _OBJECT_DATA and (is_known_here or "pencil" in name):
            return self._object_data(name) if situation.object_type in _OBJECT_DATA[name].split() else None
        if name in _IN_MODES:
            kind, mode = _IN_MODES[name]
            return self._new(kind, name) if object_mode(situation.mode) == mode else None
        if name in ADDED and is_known_here:
            return self._new(ADDED[name], name) if situation.answer(f"Context.{name}", (True, False)) else None
        if name in ("bone", "edit_bone", "pose_bone") and is_known_here:
            is_there = situation.object_type == "ARMATURE" and (situation.mode == "EDIT_ARMATURE") == ("edit" in name)
            return self._new(name.title().replace("_", ""), name) if is_there else None
        if name.startswith(("selected_", "visible_", "editable_", "objects_in_")):
            return [self.object] if "objects" in name else []
        return None
