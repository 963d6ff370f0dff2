"""The often sought parts of the interface that Blender draws in C, where no script can read them."""

from collections.abc import Iterator
from dataclasses import replace

import bpy

from . import members
from .places import Place, setting_place, translated
from .situation import STATE

# Each menu's title, and the operator that its items run.
MENUS = {
    "TOPBAR_MT_file_open_recent": ("Open Recent", "wm.open_mainfile(display_file_selector=False)"),
    "TOPBAR_MT_undo_history": ("Undo History", "ed.undo_history"),
    "OBJECT_MT_move_to_collection": ("Move to Collection", "object.move_to_collection"),
    "OBJECT_MT_link_to_collection": ("Link to Collection", "object.link_to_collection"),
}
_HAVE_A_SIZE = ("MESH", "CURVE", "SURFACE", "FONT", "META", "LATTICE", "ARMATURE", "CURVES", "POINTCLOUD", "VOLUME")
# The inputs that the Surface panel of each tab shows of the node that a new material or world has.
_SURFACES = {
    "Material": ("ShaderNodeBsdfPrincipled", ("Base Color", "Metallic", "Roughness", "IOR", "Alpha")),
    "World": ("ShaderNodeBackground", ("Color", "Strength")),
}


def places_in(start: Place) -> Iterator[Place]:
    if start.editor.area_type == "VIEW_3D" and (dimensions := members.member(bpy.types.Object, "dimensions")):
        states = tuple(state for state in start.needs[STATE] if state[1] == "OBJECT" and state[0] in _HAVE_A_SIZE)
        holder = replace(start, kind="sidebar", needs={**start.needs, STATE: states}, show=start.show | {"tab": "Item"})
        yield setting_place(holder.then(translated("Item"), translated("Transform")), dimensions, translated("Dimensions"))
    if start.editor.area_type == "PROPERTIES":
        for tab, (node, inputs) in _SURFACES.items():
            needs = {**start.needs, f"Context.{tab.lower()}": (True,)}
            holder = replace(start, kind="panel", needs=needs, show=start.show | {"tab": tab.upper()})
            for name in inputs:
                yield holder.then(*map(translated, (tab, "Surface", name)), python=f"bpy.types.{node}(input={name})")
