"""What judges measure. Geometry is read as it renders, so that a joined mesh, an array and instances all count."""

import colorsys
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..inspection.arrays import Array
from ..inspection.meshes import positions
from ..inspection.shading import color_sockets, uses_nodes
from ..inspection.solid import Solid
from ..inspection.topology import Topology
from ..jobs.rendering.previews import render_preview
from .task import Outcome, Wrong, require

# Degrees on the colour wheel, and how far off still counts.
_HUES = {"red": (0, 18), "yellow": (55, 15), "green": (120, 45), "blue": (230, 35)}


def near(measured: Any, wanted: Any, within: float = 0.02) -> bool:
    return bool(np.abs(np.subtract(measured, wanted)).max() <= within)


@dataclass(frozen=True)
class Piece:
    """Connected geometry, in the world."""

    points: Array

    @property
    def low(self) -> Array:
        return np.asarray(self.points.min(axis=0))

    @property
    def high(self) -> Array:
        return np.asarray(self.points.max(axis=0))

    @property
    def centre(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def size(self) -> Array:
        return self.high - self.low

    @property
    def shape(self) -> str:
        """Which upright primitive this is. A box may be turned any way."""
        count = len(self.points)
        if self.size.min() < 1e-5:
            return "plane"
        if count == 8:
            return "box"
        unit = (self.points - self.centre) / self.size * 2
        across, up = np.linalg.norm(unit[:, :2], axis=1), unit[:, 2]
        is_cap = np.abs(up) > 0.999
        if is_cap.all():
            return "cylinder" if across[up > 0].max() > 0.9 else "cone"
        if near(np.linalg.norm(unit, axis=1), 1, 0.08):
            return "sphere"
        return "torus" if across.min() > 0.2 and across[is_cap].min(initial=1) < 0.95 else "other"


def pieces(objects: Collection[Any]) -> list[Piece]:
    """The connected pieces of these objects, and of what they instance."""
    names, found = {item.name for item in objects}, []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        item: Any = instance.object
        owner: Any = instance.parent or item
        if owner.name in names and item.type == "MESH" and not owner.original.hide_render:
            matrix = np.array(instance.matrix_world)
            points, islands = positions(item.data) @ matrix[:3, :3].T + matrix[:3, 3], Topology(item.data).islands
            found += [Piece(points[islands == island]) for island in np.unique(islands)]
    return found


def the(name: str) -> Any:
    scene: Any = bpy.context.scene
    require(name in scene.objects, f"There is no object named {name}.")
    return scene.objects[name]


def body(item: Any) -> Piece:
    require(len(points := Solid.of(item).points), f"{item.name} has no geometry.")
    return Piece(points)


def new_shape(outcome: Outcome, shape: str) -> Piece:
    require((found := body(outcome.added[0])).shape == shape, f"The new object is no {shape}.")
    return found


def counted(outcome: Outcome, count: int, shape: str | None = None) -> list[Piece]:
    found = [piece for piece in pieces(outcome.added) if shape in (None, piece.shape) and piece.shape != "plane"]
    require(len(found) == count, f"There are {len(found)} of the {shape or 'part'}, not {count}.")
    return found


def require_at(piece: Piece, centre: tuple[float, float, float]) -> None:
    require(near(piece.centre, centre), f"It is at {piece.centre.round(2).tolist()}, not {list(centre)}.")


def require_size(piece: Piece, size: Any) -> None:
    require(near(piece.size, size, 0.03), f"It measures {piece.size.round(2).tolist()}, not {size}.")


def shader_of(item: Any) -> Any:
    """The node that gives the object its rendered colour."""
    material = item.active_material
    require(material and uses_nodes(material) and color_sockets(material), f"{item.name} has no shader.")
    return color_sockets(material)[0].node


def shader_value(item: Any, name: str) -> Any:
    require(socket := shader_of(item).inputs.get(name), f"The shader of {item.name} has no {name}.")
    return socket.default_value


def is_hue(rgb: Any, name: str) -> bool:
    hue, saturation, value = colorsys.rgb_to_hsv(*rgb[:3])
    middle, spread = _HUES[name]
    return saturation > 0.35 and value > 0.05 and abs((hue * 360 - middle + 180) % 360 - 180) <= spread


def require_color(item: Any, name: str, outcome: Outcome) -> None:
    """Judges the object's colour by its rendered pixels, in even light."""
    views = render_preview(outcome.folder, "FOUR_VIEWS", 64, 2, [item.name])
    require(seen := [found["color"] for view in views for found in view["objects"]], f"{item.name} does not render.")
    require(is_hue([part / 255 for part in bytes.fromhex(seen[-1][1:])], name), f"It renders {seen[-1]}, not {name}.")


def at_frame(frame: int, item: Any) -> Any:
    """The object's world matrix at this frame."""
    scene: Any = bpy.context.scene
    scene.frame_set(frame)
    return item.matrix_world.copy()


def modifier_of(item: Any, kind: str) -> Any:
    for modifier in item.modifiers:
        if modifier.type == kind and modifier.show_render:
            return modifier
    raise Wrong(f"{item.name} has no {kind} modifier.")


def require_named_first(outcome: Outcome, name: str) -> None:
    """The answer must name this object before any other, and must not simply list the scene."""
    answer = outcome.answer.casefold()
    named = [item for item in bpy.data.objects.keys() if item.casefold() in answer and item != "Camera"]  # noqa: SIM118
    require(named and min(named, key=lambda item: answer.index(item.casefold())) == name, f"The answer is not {name}.")
    require(len(named) <= 4, "The answer lists the scene.")


def require_stated(outcome: Outcome, number: float) -> None:
    stated = [float(found.replace(",", ".")) for found in re.findall(r"\d+(?:[.,]\d+)?", outcome.answer)]
    require(any(near(found, number, 0.005) for found in stated), f"The answer does not give {number}.")
    require(len(set(stated)) <= 8, "The answer is a list of numbers.")
