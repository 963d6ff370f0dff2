"""Where work can be delivered to."""

from typing import Literal

Target = Literal["UNITY", "UNREAL", "GODOT", "WEB", "PRINTER", "RENDER_FARM"]
TARGET_NAMES: dict[Target, str] = {
    "UNITY": "Unity",
    "UNREAL": "Unreal",
    "GODOT": "Godot",
    "WEB": "Web",
    "PRINTER": "3D Printer",
    "RENDER_FARM": "Render Farm",
}
# A render farm takes the .blend file itself.
SUFFIXES: dict[Target, str] = {"UNITY": ".fbx", "UNREAL": ".fbx", "GODOT": ".glb", "WEB": ".glb", "PRINTER": ".stl"}

ENGINES: tuple[Target, ...] = ("UNITY", "UNREAL", "GODOT")
REAL_TIME: tuple[Target, ...] = (*ENGINES, "WEB")
EXPORTED = tuple(SUFFIXES)
