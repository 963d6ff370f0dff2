"""The often sought parts of the interface that Blender draws in C, where no script can read them."""

import re
from collections.abc import Iterator
from dataclasses import replace

import bpy

from . import members
from .places import Place, Words, setting_place, tab_words, translated
from .situation import STATE

# Each menu's title, and the operator that its items run.
MENUS = {
    "TOPBAR_MT_file_open_recent": ("Open Recent", "wm.open_mainfile(display_file_selector=False)"),
    "TOPBAR_MT_undo_history": ("Undo History", "ed.undo_history"),
    "OBJECT_MT_move_to_collection": ("Move to Collection", "object.move_to_collection"),
    "OBJECT_MT_link_to_collection": ("Link to Collection", "object.link_to_collection"),
}
_HAVE_A_SIZE = ("MESH", "CURVE", "SURFACE", "FONT", "META", "LATTICE", "ARMATURE", "CURVES", "POINTCLOUD", "VOLUME")
# The settings of modifiers and constraints that have no field in their panels.
_UNDRAWN = re.compile("^open_|^matrix|matrix$|_pending$|_pct$|indices")
# The types whose panels have another title than they have.
_OTHER_TITLES = {"kinematic": "IK", "array": "ARRAY", "simpledeform": "SIMPLE_DEFORM", "multires": "MULTIRES"}
_IN_PHYSICS_TAB = ("CLOTH", "COLLISION", "DYNAMIC_PAINT", "FLUID", "SOFT_BODY")
# The inputs that the Surface panel of each tab shows of the node that a new material or world has.
_SURFACES = {
    "Material": ("ShaderNodeBsdfPrincipled", ("Base Color", "Metallic", "Roughness", "IOR", "Alpha")),
    "World": ("ShaderNodeBackground", ("Color", "Strength")),
}


def _stack_settings(start: Place, base: str) -> Iterator[Place]:
    """The labels in the panel of a modifier or constraint cannot be read, so each path ends at the panel."""
    types = members.member(kind := getattr(bpy.types, base), "type")
    assert types
    # Grease Pencil has modifiers of the same names.
    by_title = {name.casefold(): value for value, (name, _) in types.items.items() if "PENCIL" not in value}
    for entry in members.subclasses(kind):
        title = entry.bl_rna.name.removesuffix(f" {base}").casefold()
        value = by_title.get(title) or _OTHER_TITLES.get(title)
        if "Pencil" in entry.__name__ or value not in types.items or value in _IN_PHYSICS_TAB:
            continue
        is_for_bones = value in ("IK", "SPLINE_IK")
        tab = "BONE_CONSTRAINT" if is_for_bones else base.upper()
        needs = {**start.needs, STATE: (("ARMATURE", "POSE"),)} if is_for_bones else start.needs
        words = filter(
            None, (tab_words(start.editor, tab), translated(types.items[value][0], types.translation_context))
        )
        holder = start.then(*words, kind="panel", needs=needs, show=start.show | {"tab": tab, "entry": value})
        for name in [prop.identifier for prop in entry.bl_rna.properties if not prop.is_hidden]:
            setting = members.member(entry, name)
            if setting and setting.owner != base and not (setting.is_readonly or _UNDRAWN.search(name)):
                yield setting_place(holder, setting, Words("", ""))


def places_in(start: Place) -> Iterator[Place]:
    if start.editor.area_type == "VIEW_3D" and (dimensions := members.member(bpy.types.Object, "dimensions")):
        states = tuple(state for state in start.needs[STATE] if state[1] == "OBJECT" and state[0] in _HAVE_A_SIZE)
        holder = replace(start, kind="sidebar", needs={**start.needs, STATE: states}, show=start.show | {"tab": "Item"})
        yield setting_place(
            holder.then(translated("Item"), translated("Transform")), dimensions, translated("Dimensions")
        )
    if start.editor.area_type == "PROPERTIES":
        yield from _stack_settings(start, "Modifier")
        yield from _stack_settings(start, "Constraint")
        for tab, (node, inputs) in _SURFACES.items():
            needs = {**start.needs, f"Context.{tab.lower()}": (True,)}
            holder = replace(start, kind="panel", needs=needs, show=start.show | {"tab": tab.upper()})
            for name in inputs:
                yield holder.then(*map(translated, (tab, "Surface", name)), python=f"bpy.types.{node}(input={name})")
